// One loop becomes two. The second must read the same element as it did.
// RUN: %pair && %proves after.mlir --assume noalias
// RUN: %mutate after.mlir wrong.mlir 's/%i - 1/%i + 1/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output b[

//--- before.mlir
func.func @f(%a: memref<100000xi32>, %b: memref<100000xi32>, %x: i32) {
  affine.for %i = 1 to 99999 {
    %old = affine.load %a[%i] : memref<100000xi32>
    %new = arith.addi %old, %x : i32
    affine.store %new, %a[%i] : memref<100000xi32>
    %left = affine.load %a[%i - 1] : memref<100000xi32>
    affine.store %left, %b[%i] : memref<100000xi32>
  }
  return
}

//--- after.mlir
func.func @f(%a: memref<100000xi32>, %b: memref<100000xi32>, %x: i32) {
  affine.for %i = 1 to 99999 {
    %old = affine.load %a[%i] : memref<100000xi32>
    %new = arith.addi %old, %x : i32
    affine.store %new, %a[%i] : memref<100000xi32>
  }
  affine.for %i = 1 to 99999 {
    %left = affine.load %a[%i - 1] : memref<100000xi32>
    affine.store %left, %b[%i] : memref<100000xi32>
  }
  return
}
