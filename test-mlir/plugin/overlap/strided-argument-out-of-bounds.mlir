// An argument with a layout has an end, as a dense one has.
// RUN: %pair
// RUN: %refutes after.mlir | FileCheck %s
// RUN: %refutes cast.mlir | FileCheck %s
// CHECK: behaviour = undefined, but should be defined

//--- cast.mlir
func.func @f(%m: memref<4xi32, strided<[1], offset: ?>>) -> i32 {
  %far = memref.reinterpret_cast %m to offset: [0], sizes: [100000], strides: [1]
      : memref<4xi32, strided<[1], offset: ?>> to memref<100000xi32>
  %x = affine.load %far[99999] : memref<100000xi32>
  %r = affine.load %m[3] : memref<4xi32, strided<[1], offset: ?>>
  return %r : i32
}

//--- before.mlir
func.func @f(%m: memref<4xi32, strided<[1], offset: ?>>) -> i32 {
  %r = affine.load %m[3] : memref<4xi32, strided<[1], offset: ?>>
  return %r : i32
}
//--- after.mlir
func.func @f(%m: memref<4xi32, strided<[1], offset: ?>>) -> i32 {
  %n = arith.constant 100000000000 : index
  %s = memref.subview %m[0] [2] [%n] : memref<4xi32, strided<[1], offset: ?>> to memref<2xi32, strided<[?], offset: ?>>
  %t = memref.alloc() : memref<2xi32>
  memref.copy %s, %t : memref<2xi32, strided<[?], offset: ?>> to memref<2xi32>
  %r = affine.load %m[3] : memref<4xi32, strided<[1], offset: ?>>
  return %r : i32
}
