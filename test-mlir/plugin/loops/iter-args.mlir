// A sum that the loop carries, against one in memory.
// RUN: %pair && %proves after.mlir --assume noalias
// RUN: %mutate after.mlir wrong.mlir 's/%j = 0 to 64/%j = 1 to 64/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output sums[

//--- before.mlir
func.func @f(%a: memref<1024x64xi32>, %sums: memref<1024xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 1024 {
    %sum = affine.for %j = 0 to 64 iter_args(%partial = %zero) -> i32 {
      %term = affine.load %a[%i, %j] : memref<1024x64xi32>
      %next = arith.addi %partial, %term : i32
      affine.yield %next : i32
    }
    affine.store %sum, %sums[%i] : memref<1024xi32>
  }
  return
}

//--- after.mlir
func.func @f(%a: memref<1024x64xi32>, %sums: memref<1024xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 1024 {
    affine.store %zero, %sums[%i] : memref<1024xi32>
  }
  affine.for %j = 0 to 64 {
    affine.for %i = 0 to 1024 {
      %partial = affine.load %sums[%i] : memref<1024xi32>
      %term = affine.load %a[%i, %j] : memref<1024x64xi32>
      %next = arith.addi %term, %partial : i32
      affine.store %next, %sums[%i] : memref<1024xi32>
    }
  }
  return
}
