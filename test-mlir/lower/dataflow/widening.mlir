// Any 16 bits of a widening multiply compile, and those that the PE has take one PE.
// RUN: rm -rf %t && cgra-tv compile %s -o %t | FileCheck %s
// CHECK: proved middle {{.*}} PEs 1,
// CHECK: proved high {{.*}} PEs 1,
// CHECK: proved q15

// RUN: cgra-tv run %t/middle/design.bs --in=-512,1000 --in=3,1000 | FileCheck %s --match-full-lines --check-prefix=MIDDLE
// MIDDLE: result = -6, 3906

// RUN: cgra-tv run %t/high/design.bs --in=0xffff,1000 --in=2,1000 | FileCheck %s --match-full-lines --check-prefix=HIGH
// HIGH: result = 1, 15

// RUN: cgra-tv run %t/q15/design.bs --in=16384,-16384 --in=16384,16384 | FileCheck %s --match-full-lines --check-prefix=Q15
// Q15: result = 8192, -8192

func.func @middle(%a: i16, %b: i16) -> i16 {
  %c = arith.constant 8 : i32
  %x = arith.extsi %a : i16 to i32
  %y = arith.extsi %b : i16 to i32
  %p = arith.muli %x, %y : i32
  %s = arith.shrsi %p, %c : i32
  %r = arith.trunci %s : i32 to i16
  return %r : i16
}

func.func @high(%a: i16, %b: i16) -> i16 {
  %c = arith.constant 16 : i32
  %x = arith.extui %a : i16 to i32
  %y = arith.extui %b : i16 to i32
  %p = arith.muli %x, %y : i32
  %s = arith.shrui %p, %c : i32
  %r = arith.trunci %s : i32 to i16
  return %r : i16
}

func.func @q15(%a: i16, %b: i16) -> i16 {
  %c = arith.constant 15 : i32
  %x = arith.extsi %a : i16 to i32
  %y = arith.extsi %b : i16 to i32
  %p = arith.muli %x, %y : i32
  %s = arith.shrsi %p, %c : i32
  %r = arith.trunci %s : i32 to i16
  return %r : i16
}
