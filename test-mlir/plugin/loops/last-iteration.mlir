// A fault in only the last of 10^8 iterations.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/48, 100000000/48, 99999999/' && %refutes wrong.mlir | FileCheck %s --check-prefix=SHORT
// SHORT: output b[99999999]
// RUN: %mutate after.mlir wrong.mlir 's/48, 100000000/48, 100000001/' && %refutes wrong.mlir | FileCheck %s --check-prefix=LONG
// LONG: behaviour = undefined

//--- before.mlir
func.func @f(%a: memref<100000000xi8>, %b: memref<100000000xi8>) {
  affine.for %i = 0 to 100000000 {
    %word = affine.load %a[%i] : memref<100000000xi8>
    affine.store %word, %b[%i] : memref<100000000xi8>
  }
  return
}

//--- after.mlir
func.func @f(%a: memref<100000000xi8>, %b: memref<100000000xi8>) {
  affine.for %tile = 0 to 100000000 step 48 {
    affine.for %i = affine_map<(d0) -> (d0)>(%tile) to min affine_map<(d0) -> (d0 + 48, 100000000)>(%tile) {
      %word = affine.load %a[%i] : memref<100000000xi8>
      affine.store %word, %b[%i] : memref<100000000xi8>
    }
  }
  return
}
