// A target may allow a vector access out of bounds, so one in the earlier function excuses nothing.
// RUN: %pair && %exits 3 cgra-tv check before.mlir after.mlir | FileCheck %s
// CHECK-LABEL: unknown load (
// CHECK: what a vector load out of bounds does
// CHECK-LABEL: unknown store (
// CHECK: what a vector store out of bounds does
// CHECK-LABEL: unknown masked_off (
// CHECK: what a vector load out of bounds does
// CHECK-LABEL: unknown reinterpreted (
// CHECK: what lies beyond a memref argument
// CHECK-LABEL: proved same_accesses (
// CHECK-LABEL: proved always_past_the_end (
//
// RUN: %exits 3 cgra-tv check before.mlir after.mlir --assume 'i >= 0, i <= 12' | FileCheck %s --check-prefix=BOUNDED
// BOUNDED: proved load (
// BOUNDED: proved store (

//--- before.mlir
func.func @load(%m: memref<16xi32>, %i: index) -> i32 {
  %v = vector.load %m[%i] : memref<16xi32>, vector<4xi32>
  %r = vector.extract %v[0] : i32 from vector<4xi32>
  return %r : i32
}
func.func @store(%m: memref<16xi8>, %i: index, %v: vector<2xi8>) {
  affine.vector_store %v, %m[symbol(%i)] : memref<16xi8>, vector<2xi8>
  return
}
// What is loaded out of bounds is some value, and no poison.
func.func @masked_off(%x: i32) -> vector<2xi32> {
  %m = memref.alloca() : memref<1xi32>
  affine.store %x, %m[0] : memref<1xi32>
  %v = affine.vector_load %m[0] : memref<1xi32>, vector<2xi32>
  %keep = arith.constant dense<[-1, 0]> : vector<2xi32>
  %r = arith.andi %v, %keep : vector<2xi32>
  return %r : vector<2xi32>
}
func.func @reinterpreted(%m: memref<16xi32>, %i: index) -> i32 {
  %more = memref.reinterpret_cast %m to offset: [0], sizes: [32], strides: [1] : memref<16xi32> to memref<32xi32>
  %r = memref.load %more[%i] : memref<32xi32>
  return %r : i32
}
func.func @same_accesses(%m: memref<?xi32>, %i: index) {
  affine.for %j = 0 to %i step 4 {
    %v = affine.vector_load %m[%j] : memref<?xi32>, vector<4xi32>
    %w = arith.addi %v, %v : vector<4xi32>
    affine.vector_store %w, %m[%j] : memref<?xi32>, vector<4xi32>
  }
  return
}
func.func @always_past_the_end(%m: memref<7xi32>) -> i32 {
  %v = affine.vector_load %m[0] : memref<7xi32>, vector<8xi32>
  %r = vector.extract %v[6] : i32 from vector<8xi32>
  return %r : i32
}

//--- after.mlir
func.func @load(%m: memref<16xi32>, %i: index) -> i32 {
  %c12 = arith.constant 12 : index
  %j = arith.minui %i, %c12 : index
  %r = memref.load %m[%j] : memref<16xi32>
  return %r : i32
}
func.func @store(%m: memref<16xi8>, %i: index, %v: vector<2xi8>) {
  %c14 = arith.constant 14 : index
  %fits = arith.cmpi ule, %i, %c14 : index
  scf.if %fits {
    vector.store %v, %m[%i] : memref<16xi8>, vector<2xi8>
  }
  return
}
func.func @masked_off(%x: i32) -> vector<2xi32> {
  %r = vector.broadcast %x : i32 to vector<2xi32>
  return %r : vector<2xi32>
}
func.func @reinterpreted(%m: memref<16xi32>, %i: index) -> i32 {
  %r = memref.load %m[%i] : memref<16xi32>
  return %r : i32
}
func.func @same_accesses(%m: memref<?xi32>, %i: index) {
  %one = arith.constant dense<1> : vector<4xi32>
  affine.for %j = 0 to %i step 4 {
    %v = vector.load %m[%j] : memref<?xi32>, vector<4xi32>
    %w = arith.shli %v, %one : vector<4xi32>
    vector.store %w, %m[%j] : memref<?xi32>, vector<4xi32>
  }
  return
}
func.func @always_past_the_end(%m: memref<7xi32>) -> i32 {
  %r = affine.load %m[6] : memref<7xi32>
  return %r : i32
}
