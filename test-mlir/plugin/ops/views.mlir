// A strided row of a matrix, against its flat addresses.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/\+ 17/+ 16/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output a[2, 

//--- before.mlir
func.func @f(%a: memref<8x8xi32>, %i: index, %x: i32) {
  %row = memref.subview %a[2, 1] [1, 4] [1, 2] : memref<8x8xi32> to memref<4xi32, strided<[2], offset: 17>>
  memref.store %x, %row[%i] : memref<4xi32, strided<[2], offset: 17>>
  return
}

//--- after.mlir
func.func @f(%a: memref<8x8xi32>, %i: index, %x: i32) {
  %flat = memref.collapse_shape %a [[0, 1]] : memref<8x8xi32> into memref<64xi32>
  affine.store %x, %flat[symbol(%i) * 2 + 17] : memref<64xi32>
  return
}
