// bfloat16 arithmetic, extrema, comparison and selection compile, are proved, and run as real floats.
// RUN: rm -rf %t && cgra-tv compile %s -o %t | FileCheck %s
// CHECK-COUNT-3: {{^}}proved

// RUN: cgra-tv run %t/arithmetic/design.bs --in=1.5 --in=-2.0 | FileCheck %s --match-full-lines --check-prefix=ARITHMETIC
// ARITHMETIC: result0 = 0xbf00 (-0.5)
// ARITHMETIC: result1 = 0x4060 (3.5)
// ARITHMETIC: result2 = 0xc040 (-3.0)

// RUN: cgra-tv run %t/extrema/design.bs --in=1.5,nan --in=-2.0,4.0 | FileCheck %s --match-full-lines --check-prefix=EXTREMA
// EXTREMA: result0 = 0xc000 (-2.0), 0x7fc0 (NaN)
// EXTREMA: result1 = 0x3fc0 (1.5), 0x4080 (4.0)

// RUN: cgra-tv run %t/compare/design.bs --in=0.0,nan,1.0 --in=-0.0,nan,2.0 | FileCheck %s --match-full-lines --check-prefix=COMPARE
// COMPARE: result0 = 1, 0, 0
// COMPARE: result1 = 0x8000 (-0.0), 0x7fc0 (NaN), 0x3f80 (1.0)

func.func @arithmetic(%a: bf16, %b: bf16) -> (bf16, bf16, bf16) {
  %s = arith.addf %a, %b : bf16
  %d = arith.subf %a, %b : bf16
  %p = arith.mulf %a, %b : bf16
  return %s, %d, %p : bf16, bf16, bf16
}

func.func @extrema(%a: bf16, %b: bf16) -> (bf16, bf16) {
  %low = arith.minimumf %a, %b : bf16
  %high = arith.maxnumf %a, %b : bf16
  return %low, %high : bf16, bf16
}

func.func @compare(%a: bf16, %b: bf16) -> (i1, bf16) {
  %eq = arith.cmpf oeq, %a, %b : bf16
  %lt = arith.cmpf olt, %a, %b : bf16
  %r = arith.select %lt, %a, %b : bf16
  return %eq, %r : i1, bf16
}
