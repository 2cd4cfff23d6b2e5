// A function may return a constant, or a part of a buffer of its own.
// RUN: %pair && mlir-opt before.mlir --expand-strided-metadata --lower-affine -o after.mlir && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/dense<\[1, 2\]>/dense<[1, 3]>/' 's/constant 8 : index/constant 4 : index/'
// RUN: %refutes wrong.mlir | FileCheck %s
// CHECK: refuted part
// CHECK: refuted constant

//--- before.mlir
func.func @part(%k: i32) -> memref<4xi32, strided<[1], offset: 2>> {
  %all = memref.alloc() : memref<8xi32>
  affine.for %i = 0 to 8 {
    affine.store %k, %all[%i] : memref<8xi32>
  }
  %part = memref.subview %all[2] [4] [1] : memref<8xi32> to memref<4xi32, strided<[1], offset: 2>>
  return %part : memref<4xi32, strided<[1], offset: 2>>
}
memref.global "private" constant @table : memref<2xi32> = dense<[1, 2]>
func.func @constant() -> (memref<2xi32>, i32) {
  %table = memref.get_global @table : memref<2xi32>
  %first = affine.load %table[0] : memref<2xi32>
  return %table, %first : memref<2xi32>, i32
}
