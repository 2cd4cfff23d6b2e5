// A miscompilation by LLVM 22.1.8, reduced from llvm-project 218191.
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="arith-int-range-narrowing{int-bitwidths-supported=16}" reproducer=%t})' | FileCheck %s
// CHECK: error: arith-int-range-narrowing miscompiled @f
// CHECK: result = {{poison|undefined}}, but should be
func.func @f(%a: i32) -> i32 {
  %m = arith.constant 31 : i32
  %v = arith.constant 4 : i32
  %n = arith.andi %a, %m : i32
  %r = arith.shrui %v, %n : i32
  return %r : i32
}
