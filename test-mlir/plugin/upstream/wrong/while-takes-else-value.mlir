// A miscompilation by LLVM 22.1.8, reduced from llvm-project 219456.
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="canonicalize" reproducer=%t})' | FileCheck %s
// CHECK: error: canonicalize miscompiled @f
func.func @f(%n: i16, %e: i16) -> i16 {
  %z = arith.constant 0 : i16
  %two = arith.constant 2 : i16
  %r:3 = scf.while (%s = %z) : (i16) -> (i16, i16, i16) {
    %c = arith.cmpi slt, %s, %n : i16
    %v = scf.if %c -> i16 {
      %t = arith.addi %s, %two : i16
      scf.yield %t : i16
    } else {
      scf.yield %e : i16
    }
    scf.condition(%c) %v, %v, %s : i16, i16, i16
  } do {
  ^bb0(%p: i16, %q: i16, %o: i16):
    scf.yield %q : i16
  }
  return %r#2 : i16
}
