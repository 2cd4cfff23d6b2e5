// Passes in the wrong order exit with 2, and say what is wrong.

// RUN: %exits 2 cgra-opt %s --cgra-route | FileCheck %s --check-prefix=ORDER
// ORDER: error: cgra-route cannot take @k, which is at the source stage

// RUN: %exits 2 cgra-opt %s --tv-check | FileCheck %s --check-prefix=SNAPSHOT
// SNAPSHOT: error: nothing to compare with: run tv-snapshot first

// RUN: %exits 2 cgra-opt %s --tv-snapshot --cgra-dataflow --cgra-validate-mapped | FileCheck %s --check-prefix=STAGE
// STAGE: error: @k is at the dataflow stage, not the mapped stage

// RUN: %exits 2 cgra-opt %s --cgra-frobnicate | FileCheck %s --check-prefix=UNKNOWN
// UNKNOWN: --cgra-frobnicate

// A failed run leaves its output file alone.
// RUN: echo kept > %t && %exits 2 cgra-opt %s --cgra-route -o %t && grep -x kept %t

func.func @k(%a: i16, %b: i16) -> i16 {
  %r = arith.addi %a, %b : i16
  return %r : i16
}
