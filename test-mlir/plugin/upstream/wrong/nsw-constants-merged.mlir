// A miscompilation by LLVM 22.1.8, reduced from llvm-project 140328.
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="canonicalize" reproducer=%t})' | FileCheck %s
// CHECK: error: canonicalize miscompiled @f
// CHECK: result = {{poison|undefined}}, but should be
func.func @f(%x: i8) -> i8 {
  %c = arith.constant 100 : i8
  %a = arith.addi %x, %c overflow<nsw> : i8
  %b = arith.addi %a, %c overflow<nsw> : i8
  return %b : i8
}
