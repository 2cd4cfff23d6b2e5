// Types of fewer than 16 bits wrap, compare, shift and extend at their own width.
// RUN: rm -rf %t && cgra-tv compile %s -o %t | FileCheck %s
// CHECK-COUNT-2: {{^}}proved

// RUN: cgra-tv run %t/bytes/design.bs --in=100,3 --in=100,4 | FileCheck %s --match-full-lines --check-prefix=BYTES
// BYTES: result0 = -56, 7
// BYTES: result1 = 1, 0
// BYTES: result2 = -28, 3

// RUN: cgra-tv run %t/extend/design.bs --in=-2,7 --in=1,0 | FileCheck %s --match-full-lines --check-prefix=EXTEND
// EXTEND: result0 = -2, 7
// EXTEND: result1 = 14, 7
// EXTEND: result2 = -1, 0
// EXTEND: result3 = 1, 0

func.func @bytes(%a: i8, %b: i8) -> (i8, i1, i8) {
  %one = arith.constant 1 : i8
  %sum = arith.addi %a, %b : i8
  %lt = arith.cmpi slt, %sum, %a : i8
  %half = arith.shrsi %sum, %one : i8
  return %sum, %lt, %half : i8, i1, i8
}

func.func @extend(%a: i4, %p: i1) -> (i16, i16, i16, i16) {
  %as = arith.extsi %a : i4 to i16
  %au = arith.extui %a : i4 to i16
  %ps = arith.extsi %p : i1 to i16
  %pu = arith.extui %p : i1 to i16
  return %as, %au, %ps, %pu : i16, i16, i16, i16
}
