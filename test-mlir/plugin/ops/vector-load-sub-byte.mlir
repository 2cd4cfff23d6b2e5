// Where the definition of a vector access and its lowering to LLVM disagree, the verdict is unknown.
// RUN: %pair && %exits 3 cgra-tv check before.mlir after.mlir | FileCheck %s
// CHECK-LABEL: unknown bits (
// CHECK: a vector of i1 is packed and a memref of i1 is not, so vector.load has no one meaning
// CHECK-LABEL: unknown padded (
// CHECK: a vector of i24 is packed and a memref of i24 is not, so vector.transfer_read has no one meaning
// CHECK-LABEL: unknown strided (
// CHECK: vector.maskedload has no one meaning where the innermost stride is not 1
// CHECK-LABEL: unknown two_masks (
// CHECK: vector.transfer_read has no one meaning under two masks
// CHECK-LABEL: proved one_bit (
// CHECK-LABEL: proved strided_transfer (

//--- before.mlir
func.func @bits(%m: memref<8xi1>) -> i1 {
  %r = affine.load %m[1] : memref<8xi1>
  return %r : i1
}
func.func @padded(%m: memref<8xi24>) -> i24 {
  %r = affine.load %m[1] : memref<8xi24>
  return %r : i24
}
func.func @strided(%m: memref<8xi32, strided<[2]>>) -> i32 {
  %r = affine.load %m[1] : memref<8xi32, strided<[2]>>
  return %r : i32
}
func.func @two_masks(%m: memref<8xi32>) -> i32 {
  %r = arith.constant 0 : i32
  return %r : i32
}
func.func @one_bit(%m: memref<8xi1>) -> i1 {
  %r = affine.load %m[1] : memref<8xi1>
  return %r : i1
}
func.func @strided_transfer(%m: memref<8xi32, strided<[2]>>) -> i32 {
  %r = affine.load %m[1] : memref<8xi32, strided<[2]>>
  return %r : i32
}

//--- after.mlir
func.func @bits(%m: memref<8xi1>) -> i1 {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%c0] : memref<8xi1>, vector<8xi1>
  %r = vector.extract %v[1] : i1 from vector<8xi1>
  return %r : i1
}
func.func @padded(%m: memref<8xi24>) -> i24 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i24
  %v = vector.transfer_read %m[%c0], %zero : memref<8xi24>, vector<8xi24>
  %r = vector.extract %v[1] : i24 from vector<8xi24>
  return %r : i24
}
func.func @strided(%m: memref<8xi32, strided<[2]>>) -> i32 {
  %c0 = arith.constant 0 : index
  %all = vector.constant_mask [2] : vector<2xi1>
  %zero = arith.constant dense<0> : vector<2xi32>
  %v = vector.maskedload %m[%c0], %all, %zero
    : memref<8xi32, strided<[2]>>, vector<2xi1>, vector<2xi32> into vector<2xi32>
  %r = vector.extract %v[1] : i32 from vector<2xi32>
  return %r : i32
}
func.func @two_masks(%m: memref<8xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %all = vector.constant_mask [2] : vector<2xi1>
  %none = vector.constant_mask [0] : vector<2xi1>
  %v = vector.mask %all { vector.transfer_read %m[%c0], %zero, %none : memref<8xi32>, vector<2xi32> }
    : vector<2xi1> -> vector<2xi32>
  %r = vector.extract %v[1] : i32 from vector<2xi32>
  return %r : i32
}
func.func @one_bit(%m: memref<8xi1>) -> i1 {
  %v = affine.vector_load %m[1] : memref<8xi1>, vector<1xi1>
  %r = vector.extract %v[0] : i1 from vector<1xi1>
  return %r : i1
}
func.func @strided_transfer(%m: memref<8xi32, strided<[2]>>) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %v = vector.transfer_read %m[%c0], %zero : memref<8xi32, strided<[2]>>, vector<2xi32>
  %r = vector.extract %v[1] : i32 from vector<2xi32>
  return %r : i32
}
