// Kernels that are only a wire or a constant still get working bitstreams.
// RUN: rm -rf %t && cgra-tv compile %s -o %t | FileCheck %s
// CHECK-COUNT-2: {{^}}proved

// RUN: cgra-tv run %t/wire/design.bs --in=1,2 --in=3,4 | FileCheck %s --match-full-lines --check-prefix=WIRE
// WIRE: result = 3, 4

// RUN: cgra-tv run %t/fixed/design.bs --samples 2 | FileCheck %s --match-full-lines --check-prefix=FIXED
// FIXED: result0 = -7, -7
// FIXED: result1 = 1, 1

func.func @wire(%a: i16, %b: i16) -> i16 {
  return %b : i16
}

func.func @fixed() -> (i16, i1) {
  %c = arith.constant -7 : i16
  %t = arith.constant true
  return %c, %t : i16, i1
}
