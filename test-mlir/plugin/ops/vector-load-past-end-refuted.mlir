// A new vector load out of bounds is right on some targets. A wrong lane is wrong on all, and so is a new such store.
// RUN: %pair && %refutes after.mlir | FileCheck %s
// CHECK-LABEL: unknown unused_lane (
// CHECK: what a vector load out of bounds does
// CHECK-LABEL: refuted wrong_lane (
// CHECK: output result
// CHECK-LABEL: refuted unmasked_store (
// CHECK: behaviour = undefined
// CHECK-LABEL: unknown store_after_a_load (
// CHECK: what a vector load out of bounds does

//--- before.mlir
func.func @unused_lane(%m: memref<7xi32>) -> i32 {
  %r = affine.load %m[0] : memref<7xi32>
  return %r : i32
}
func.func @wrong_lane(%m: memref<7xi32>) -> i32 {
  %r = affine.load %m[0] : memref<7xi32>
  return %r : i32
}
func.func @unmasked_store(%m: memref<7xi32>, %v: vector<8xi32>) {
  %c0 = arith.constant 0 : index
  vector.transfer_write %v, %m[%c0] : vector<8xi32>, memref<7xi32>
  return
}
// A target may allow such loads, and no such stores.
func.func @store_after_a_load(%m: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  affine.for %i = 0 to %n step 4 {
    %v = vector.load %m[%i] : memref<?xi32>, vector<4xi32>
    %w = arith.addi %v, %v : vector<4xi32>
    vector.transfer_write %w, %m[%i] : vector<4xi32>, memref<?xi32>
  }
  return
}

//--- after.mlir
func.func @unused_lane(%m: memref<7xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%c0] : memref<7xi32>, vector<8xi32>
  %r = vector.extract %v[0] : i32 from vector<8xi32>
  return %r : i32
}
func.func @wrong_lane(%m: memref<7xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %v = vector.load %m[%c0] : memref<7xi32>, vector<8xi32>
  %r = vector.extract %v[1] : i32 from vector<8xi32>
  return %r : i32
}
func.func @unmasked_store(%m: memref<7xi32>, %v: vector<8xi32>) {
  %c0 = arith.constant 0 : index
  vector.store %v, %m[%c0] : memref<7xi32>, vector<8xi32>
  return
}
func.func @store_after_a_load(%m: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  affine.for %i = 0 to %n step 4 {
    %v = vector.load %m[%i] : memref<?xi32>, vector<4xi32>
    %w = arith.addi %v, %v : vector<4xi32>
    vector.store %w, %m[%i] : memref<?xi32>, vector<4xi32>
  }
  return
}
