// A miscompilation by LLVM 22.1.8, reduced from llvm-project PR 215696.
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="int-range-optimizations" reproducer=%t})' | FileCheck %s
// CHECK: error: int-range-optimizations miscompiled @f
func.func @f(%a: i8) -> i1 {
  %m = arith.constant -128 : i8
  %d = arith.constant 7 : i8
  %z = arith.constant 0 : i8
  %q = arith.ceildivsi %m, %d : i8
  %r = arith.cmpi slt, %q, %z : i8
  return %r : i1
}
