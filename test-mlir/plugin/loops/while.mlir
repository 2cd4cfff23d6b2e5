// The loop runs at most 8 times. The proof does not need a bound that covers that.
// RUN: %pair && %proves after.mlir && %proves after.mlir --unroll 4
// RUN: %mutate after.mlir wrong.mlir 's/cmpi ugt/cmpi sgt/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output result = 0, but should be 8

//--- before.mlir
func.func @f(%x: i64) -> i8 {
  %zero = arith.constant 0 : i64
  %none = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %by = arith.constant 8 : i64
  %end:2 = scf.while (%rest = %x, %count = %none) : (i64, i8) -> (i64, i8) {
    %more = arith.cmpi ne, %rest, %zero : i64
    scf.condition(%more) %rest, %count : i64, i8
  } do {
  ^bb0(%rest: i64, %count: i8):
    %less = arith.shrui %rest, %by : i64
    %next = arith.addi %count, %one : i8
    scf.yield %less, %next : i64, i8
  }
  return %end#1 : i8
}

//--- after.mlir
func.func @f(%x: i64) -> i8 {
  %zero = arith.constant 0 : i64
  %none = arith.constant 0 : i8
  %one = arith.constant 1 : i8
  %by = arith.constant 256 : i64
  %end:2 = scf.while (%rest = %x, %count = %none) : (i64, i8) -> (i64, i8) {
    %more = arith.cmpi ugt, %rest, %zero : i64
    scf.condition(%more) %rest, %count : i64, i8
  } do {
  ^bb0(%rest: i64, %count: i8):
    %less = arith.divui %rest, %by : i64
    %next = arith.addi %count, %one : i8
    scf.yield %less, %next : i64, i8
  }
  return %end#1 : i8
}
