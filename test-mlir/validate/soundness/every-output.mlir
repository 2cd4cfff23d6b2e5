// One wrong output among several fails the check, wherever it stands.
// RUN: %exits 1 cgra-opt %s --split-input-file --tv-check -o /dev/null | FileCheck %s --implicit-check-not=error:

// The first.
// CHECK: error: the pass miscompiled @k
// CHECK: output result0 = 
module @before {
  func.func @k(%a: i16, %b: i16) -> (i16, i16, i16) {
    return %a, %a, %a : i16, i16, i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> (i16, i16, i16) {
    return %b, %a, %a : i16, i16, i16
  }
}

// -----

// The middle one.
// CHECK: error: the pass miscompiled @k
// CHECK: output result1 = 
module @before {
  func.func @k(%a: i16, %b: i16) -> (i16, i16, i16) {
    return %a, %a, %a : i16, i16, i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> (i16, i16, i16) {
    return %a, %b, %a : i16, i16, i16
  }
}

// -----

// The last.
// CHECK: error: the pass miscompiled @k
// CHECK: output result2 = 
module @before {
  func.func @k(%a: i16, %b: i16) -> (i16, i16, i16) {
    return %a, %a, %a : i16, i16, i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> (i16, i16, i16) {
    return %a, %a, %b : i16, i16, i16
  }
}
