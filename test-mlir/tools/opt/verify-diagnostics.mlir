// Failures are MLIR diagnostics, so --verify-diagnostics can expect them, chunk by chunk.
// RUN: cgra-opt %s --split-input-file --verify-diagnostics --tv-check -o /dev/null
// RUN: sed '/^ *.. expected-/d' %s | %exits 1 cgra-opt --split-input-file --verify-diagnostics --tv-check | FileCheck %s
// CHECK: unexpected error: the pass miscompiled @k

module @before {
  func.func @k(%a: i16, %b: i16) -> i1 {
    // expected-error @below {{the pass miscompiled @k}}
    %r = arith.cmpi slt, %a, %b : i16
    return %r : i1
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i1 {
    %r = arith.cmpi sle, %a, %b : i16
    return %r : i1
  }
}

// -----

module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.addi %a, %b : i16
    return %r : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.addi %b, %a : i16
    return %r : i16
  }
}
