// RUN: %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="arith-expand" report=%t.json})' -o %t.mlir
// RUN: FileCheck %s < %t.json
// CHECK: "verdict": "proved"
func.func @f(%a: i8, %b: i8) -> (i8, i8) {
  %q = arith.ceildivsi %a, %b : i8
  %r = arith.floordivsi %a, %b : i8
  return %q, %r : i8, i8
}
