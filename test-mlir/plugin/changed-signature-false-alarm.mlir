// Passes change calling conventions on purpose, so a change that is not known is unknown and no miscompilation.
// RUN: mlir-opt %s --arith-emulate-wide-int=widest-int-supported=32 -o %t.mlir
// RUN: %exits 3 cgra-tv check %s %t.mlir | FileCheck %s
// CHECK: reason the types of the arguments changed from

func.func @add(%a: i64, %b: i64) -> i64 {
  %s = arith.addi %a, %b : i64
  return %s : i64
}
