// A store that leaves its memref lands somewhere on a target that allows it, so a later loop may not drop it.
// RUN: %pair && %exits 3 cgra-tv check before.mlir after.mlir | FileCheck %s
// CHECK-LABEL: unknown beyond_the_argument (
// CHECK: what lies beyond a memref argument
// CHECK-LABEL: unknown into_the_next_row (
// CHECK: what a vector store out of bounds does
//
// Loops that stay inside are matched as ever, at any length.
// CHECK-LABEL: proved interchanged (

//--- before.mlir
func.func @beyond_the_argument(%m: memref<16xi32>, %x: i32) {
  %more = memref.reinterpret_cast %m to offset: [0], sizes: [32], strides: [1] : memref<16xi32> to memref<32xi32>
  affine.for %i = 0 to 18 {
    affine.store %x, %more[%i] : memref<32xi32>
  }
  return
}
func.func @into_the_next_row(%m: memref<3x6xi32>, %v: vector<4xi32>) {
  affine.for %i = 0 to 6 step 4 {
    affine.vector_store %v, %m[0, %i] : memref<3x6xi32>, vector<4xi32>
  }
  return
}
func.func @interchanged(%m: memref<4000x4000xi32>, %v: vector<2xi32>) {
  affine.for %i = 0 to 4000 {
    affine.for %j = 0 to 4000 step 2 {
      affine.vector_store %v, %m[%i, %j] : memref<4000x4000xi32>, vector<2xi32>
    }
  }
  return
}

//--- after.mlir
func.func @beyond_the_argument(%m: memref<16xi32>, %x: i32) {
  affine.for %i = 0 to 16 {
    affine.store %x, %m[%i] : memref<16xi32>
  }
  return
}
func.func @into_the_next_row(%m: memref<3x6xi32>, %v: vector<4xi32>) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 6 step 4 {
    vector.transfer_write %v, %m[%c0, %i] : vector<4xi32>, memref<3x6xi32>
  }
  return
}
func.func @interchanged(%m: memref<4000x4000xi32>, %v: vector<2xi32>) {
  affine.for %j = 0 to 4000 step 2 {
    affine.for %i = 0 to 4000 {
      affine.vector_store %v, %m[%i, %j] : memref<4000x4000xi32>, vector<2xi32>
    }
  }
  return
}
