// A subview drops the unit axes that upstream drops, which shows in the strides that are left.
// RUN: %pair && mlir-opt before.mlir --expand-strided-metadata --canonicalize -o after.mlir && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/constant 4 :/constant 12 :/' && %refutes wrong.mlir | FileCheck %s
// CHECK: result = 12, but should be 4

//--- before.mlir
// Of two dynamic strides, the outer goes.
func.func @dynamic(%m: memref<2x3x4xi32>) -> index {
  %d = memref.cast %m : memref<2x3x4xi32> to memref<?x?x?xi32>
  %s = memref.subview %d[0, 0, 0] [1, 1, 4] [1, 1, 1] : memref<?x?x?xi32> to memref<1x4xi32, strided<[?, 1]>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %s
    : memref<1x4xi32, strided<[?, 1]>> -> memref<i32>, index, index, index, index, index
  return %strides#0 : index
}

// A static stride that the result lacks says which goes.
func.func @mixed(%m: memref<?x?x5xi32>) -> index {
  %s = memref.subview %m[0, 0, 0] [1, 1, 5] [1, 1, 1] : memref<?x?x5xi32> to memref<1x5xi32, strided<[?, 1]>>
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %s
    : memref<1x5xi32, strided<[?, 1]>> -> memref<i32>, index, index, index, index, index
  return %strides#0 : index
}

// There are 2^37 ways to choose 20 axes of 40.
func.func @many(%m: memref<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x3xi32>) -> index {
  %s = memref.subview %m
    [0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0]
    [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 3]
    [1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1]
    : memref<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x3xi32>
    to memref<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x3xi32>
  %rank = memref.rank %s : memref<1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x1x3xi32>
  return %rank : index
}
