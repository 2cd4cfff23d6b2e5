// LLVM's matrices are in column-major order. mlir-runner cannot run them, so LLVM's optimiser is the judge.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/76, 103/103, 76/' && %refutes wrong.mlir
// RUN: mlir-opt before.mlir --convert-to-llvm | mlir-translate --mlir-to-llvmir \
// RUN:   | opt -S -passes=lower-matrix-intrinsics,instcombine | FileCheck %s
// CHECK: ret <4 x i32> <i32 76, i32 103, i32 100, i32 136>

//--- before.mlir
func.func @f() -> vector<4xi32> {
  %a = arith.constant dense<[1, 2, 3, 4, 5, 6]> : vector<6xi32>
  %b = arith.constant dense<[7, 8, 9, 10, 11, 12]> : vector<6xi32>
  %p = llvm.intr.matrix.multiply %a, %b {lhs_rows = 2 : i32, lhs_columns = 3 : i32, rhs_columns = 2 : i32}
      : (vector<6xi32>, vector<6xi32>) -> vector<4xi32>
  %t = llvm.intr.matrix.transpose %p {rows = 2 : i32, columns = 2 : i32} : vector<4xi32> into vector<4xi32>
  return %t : vector<4xi32>
}

//--- after.mlir
func.func @f() -> vector<4xi32> {
  %t = arith.constant dense<[76, 103, 100, 136]> : vector<4xi32>
  return %t : vector<4xi32>
}
