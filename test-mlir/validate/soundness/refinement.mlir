// The later program may be more defined than the earlier, and never less.
// RUN: %exits 1 cgra-opt %s --split-input-file --tv-check -o /dev/null | FileCheck %s --implicit-check-not=error:

// Dropping a promise is fine.
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.addi %a, %b overflow<nsw> : i16
    return %r : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.addi %a, %b : i16
    return %r : i16
  }
}

// -----

// So is an unchanged program with undefined behaviour.
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %q = arith.divui %a, %b : i16
    return %a : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %q = arith.divui %a, %b : i16
    return %a : i16
  }
}

// -----

// And removing a division that might trap.
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %q = arith.divui %a, %b : i16
    return %a : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    return %a : i16
  }
}

// -----

// Adding a promise is not.
// CHECK: error: the pass miscompiled @k
// CHECK: output result = undefined, but should be
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.addi %a, %b : i16
    return %r : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.addi %a, %b overflow<nsw> : i16
    return %r : i16
  }
}

// -----

// Nor is adding a division that might trap, though its result is unused.
// CHECK: error: the pass miscompiled @k
// CHECK: b = 0
// CHECK: = undefined, but should be
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    return %a : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %q = arith.divui %a, %b : i16
    return %a : i16
  }
}
