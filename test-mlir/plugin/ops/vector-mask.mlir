// A masked store leaves the other lanes, and does not touch those outside the memref.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/\[6\]/[5]/' && %refutes wrong.mlir | FileCheck %s --check-prefix=FEWER
// FEWER: output a[5]
// RUN: %mutate after.mlir wrong.mlir 's/\[6\]/[7]/' && %refutes wrong.mlir | FileCheck %s --check-prefix=MORE
// MORE: undefined

//--- before.mlir
func.func @f(%a: memref<6xi16>, %v: vector<8xi16>) {
  affine.for %i = 0 to 6 {
    %lane = vector.extract %v[%i] : i16 from vector<8xi16>
    affine.store %lane, %a[%i] : memref<6xi16>
  }
  return
}

//--- after.mlir
func.func @f(%a: memref<6xi16>, %v: vector<8xi16>) {
  %start = arith.constant 0 : index
  %mask = vector.constant_mask [6] : vector<8xi1>
  vector.maskedstore %a[%start], %mask, %v : memref<6xi16>, vector<8xi1>, vector<8xi16>
  return
}
