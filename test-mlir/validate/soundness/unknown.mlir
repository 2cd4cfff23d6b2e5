// What has no model is unknown, never proved.
// RUN: %exits 3 cgra-opt %s --split-input-file --tv-check -o /dev/null | FileCheck %s --implicit-check-not=error:

// Two different operations, neither of them modelled.
// CHECK: error: the pass is not proved on @k (unknown)
// CHECK: reason llvm.inline_asm is not supported
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = llvm.inline_asm "", "=r,0,r" %a, %b : (i16, i16) -> i16
    return %r : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = llvm.inline_asm "", "=r,0,r" %b, %a : (i16, i16) -> i16
    return %r : i16
  }
}

// -----

// An unmodelled operation on the later side only.
// CHECK: error: the pass is not proved on @k (unknown)
// CHECK: reason llvm.inline_asm is not supported
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    return %a : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = llvm.inline_asm "", "=r,0,r" %a, %b : (i16, i16) -> i16
    return %r : i16
  }
}

// -----

// An unmodelled type.
// CHECK: error: the pass is not proved on @k (unknown)
// CHECK: reason the type complex<f32> is not supported
module @before {
  func.func @k(%a: complex<f32>) -> complex<f32> {
    return %a : complex<f32>
  }
}
module @after {
  func.func @k(%a: complex<f32>) -> complex<f32> {
    %r = complex.neg %a : complex<f32>
    return %r : complex<f32>
  }
}

// -----

// A function that has gone.
// CHECK: error: the pass is not proved on @k (unknown)
// CHECK: reason it is missing afterwards
module @before {
  func.func @k() {
    return
  }
}
module @after {
  func.func @other() {
    return
  }
}
