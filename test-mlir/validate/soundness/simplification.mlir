// Laws are applied only at the widths where they hold, and rare differences are found.
// RUN: %exits 1 cgra-opt %s --split-input-file --tv-check -o /dev/null | FileCheck %s --implicit-check-not=error:

// On bits, a sum is an exclusive or.
module @before {
  func.func @k(%a: i1, %b: i1) -> i1 {
    %r = arith.addi %a, %b : i1
    return %r : i1
  }
}
module @after {
  func.func @k(%a: i1, %b: i1) -> i1 {
    %r = arith.xori %a, %b : i1
    return %r : i1
  }
}

// -----

// On words it is not.
// CHECK: error: the pass miscompiled @k
// CHECK: input a = 1, b = 1
// CHECK: output result = 0, but should be 2
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.addi %a, %b : i16
    return %r : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.xori %a, %b : i16
    return %r : i16
  }
}

// -----

// 2^32 squared is 0 in a 64-bit host integer, but not in the 128 bits of an extended product.
// CHECK: error: the pass miscompiled @k
// CHECK: output result = 0, but should be 1
module @before {
  func.func @k() -> i64 {
    %c = arith.constant 4294967296 : i64
    %low, %high = arith.mului_extended %c, %c : i64
    return %high : i64
  }
}
module @after {
  func.func @k() -> i64 {
    %r = arith.constant 0 : i64
    return %r : i64
  }
}

// -----

// One input in 2^32 shows the difference.
// CHECK: error: the pass miscompiled @k
// CHECK: input a = 12345, b = 23456
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    return %a : i16
  }
}
module @after {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %x = arith.constant 12345 : i16
    %y = arith.constant 23456 : i16
    %p = arith.cmpi eq, %a, %x : i16
    %q = arith.cmpi eq, %b, %y : i16
    %both = arith.andi %p, %q : i1
    %r = arith.select %both, %b, %a : i16
    return %r : i16
  }
}
