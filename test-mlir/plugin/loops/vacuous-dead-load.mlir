// A source that is always undefined proves nothing.
// RUN: %pair
// RUN: %exits 3 %proves after.mlir | FileCheck %s
// RUN: %exits 3 %proves after.mlir --assume noalias | FileCheck %s
// RUN: %exits 3 %proves after.mlir --prover smt | FileCheck %s
// CHECK: reason the earlier function's behaviour is always undefined

//--- before.mlir
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[%i] : memref<8xi32>
    %n = affine.load %a[%i + 1] : memref<8xi32>
    affine.store %x, %b[%i] : memref<8xi32>
  }
  return
}
//--- after.mlir
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>) {
  return
}
