// Two sides that keep in step prove nothing if the earlier one computes nothing.
// RUN: mlir-opt %s --convert-scf-to-cf -o %t.mlir && %verdicts %s %t.mlir | FileCheck %s

// CHECK: past_the_end: unknown: {{.*}}a proof would say nothing
func.func @past_the_end(%data: memref<?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %n = memref.dim %data, %c0 : memref<?xi32>
  %end:2 = scf.while (%i = %c0, %sum = %zero) : (index, i32) -> (index, i32) {
    %x = memref.load %data[%i] : memref<?xi32>
    %more = arith.addi %sum, %x : i32
    %square = arith.muli %i, %i : index
    %at = arith.minui %square, %i : index
    %goes_on = arith.cmpi ult, %at, %n : index
    scf.condition(%goes_on) %i, %more : index, i32
  } do {
  ^bb0(%i: index, %sum: i32):
    %next = arith.addi %i, %c1 : index
    scf.yield %next, %sum : index, i32
  }
  return %end#1 : i32
}

// CHECK: poison: unknown: every result of the earlier function is always poison
func.func @poison(%start: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %none = ub.poison : i32
  %end:2 = scf.while (%x = %start, %sum = %none) : (i32, i32) -> (i32, i32) {
    %goes_on = arith.cmpi ne, %x, %zero : i32
    scf.condition(%goes_on) %x, %sum : i32, i32
  } do {
  ^bb0(%x: i32, %sum: i32):
    %half = arith.shrui %x, %one : i32
    %more = arith.addi %sum, %x : i32
    scf.yield %half, %more : i32, i32
  }
  return %end#1 : i32
}
