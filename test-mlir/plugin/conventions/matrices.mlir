// LLVM's matrices are in column-major order. mlir-runner lowers them only when it optimises.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/76, 103/103, 76/' && %refutes wrong.mlir
// RUN: cat before.mlir main.mlir | mlir-opt --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts \
// RUN:   | mlir-runner -O1 --entry-point-result=void --shared-libs=$(dirname $(realpath $(which mlir-runner)))/../lib/libmlir_c_runner_utils.so \
// RUN:   | FileCheck %s
// CHECK: ( 76, 103, 100, 136 )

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

//--- main.mlir
func.func @main() {
  %t = call @f() : () -> vector<4xi32>
  vector.print %t : vector<4xi32>
  return
}
