// A read whose subscript is data, in a loop that is split and run backwards.
// RUN: %pair && %proves after.mlir --assume noalias
// RUN: %mutate after.mlir wrong.mlir 's/constant 255/constant 127/' && not %proves wrong.mlir --timeout 0.5 --reproducer failures
// RUN: sed -i 's/1000000/16/g; s/1000/4/; s/999/3/' before.mlir wrong.mlir && %refutes wrong.mlir | FileCheck %s
// CHECK: output out[

//--- before.mlir
func.func @f(%in: memref<1000000xi8>, %table: memref<256xi16>, %out: memref<1000000xi16>) {
  affine.for %i = 0 to 1000000 {
    %pixel = affine.load %in[%i] : memref<1000000xi8>
    %level = arith.index_castui %pixel : i8 to index
    %entry = memref.load %table[%level] : memref<256xi16>
    affine.store %entry, %out[%i] : memref<1000000xi16>
  }
  return
}

//--- after.mlir
func.func @f(%in: memref<1000000xi8>, %table: memref<256xi16>, %out: memref<1000000xi16>) {
  %mask = arith.constant 255 : index
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %pixel = affine.load %in[%i * 1000 + 999 - %j] : memref<1000000xi8>
      %signed = arith.index_cast %pixel : i8 to index
      %level = arith.andi %signed, %mask : index
      %entry = memref.load %table[%level] : memref<256xi16>
      affine.store %entry, %out[%i * 1000 + 999 - %j] : memref<1000000xi16>
    }
  }
  return
}
