// Division and remainder compile and are proved, by a constant and by a variable.
// RUN: rm -rf %t && cgra-tv compile %s -o %t | FileCheck %s
// CHECK-COUNT-3: {{^}}proved

// RUN: cgra-tv run %t/by_seven/design.bs --in=100,-100 | FileCheck %s --match-full-lines --check-prefix=BY-SEVEN
// BY-SEVEN: result0 = 14, 9348
// BY-SEVEN: result1 = 14, -14
// BY-SEVEN: result2 = 2, -2

// RUN: cgra-tv run %t/unsigned/design.bs --in=100,0xffff,3 --in=7,255,4 | FileCheck %s --match-full-lines --check-prefix=UNSIGNED
// UNSIGNED: result = 14, 257, 0

// RUN: cgra-tv run %t/signed/design.bs --in=-100,100 --in=7,-7 | FileCheck %s --match-full-lines --check-prefix=SIGNED
// SIGNED: result = -2, 2

func.func @by_seven(%a: i16) -> (i16, i16, i16) {
  %c = arith.constant 7 : i16
  %u = arith.divui %a, %c : i16
  %s = arith.divsi %a, %c : i16
  %r = arith.remsi %a, %c : i16
  return %u, %s, %r : i16, i16, i16
}

func.func @unsigned(%a: i16, %b: i16) -> i16 {
  %r = arith.divui %a, %b : i16
  return %r : i16
}

func.func @signed(%a: i16, %b: i16) -> i16 {
  %r = arith.remsi %a, %b : i16
  return %r : i16
}
