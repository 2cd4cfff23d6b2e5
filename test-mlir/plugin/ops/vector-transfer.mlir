// The mask of a transfer is laid out like the memref, whatever the vector's order of axes is.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/\[0, 2, 1\]/[1, 2, 0]/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output result

//--- before.mlir
func.func @f(%m: memref<3x5xi32>, %mask: vector<2x2xi1>, %i: index, %pad: i32) -> vector<2x2x2xi32> {
  %c1 = arith.constant 1 : index
  %v = vector.transfer_read %m[%c1, %i], %pad, %mask
    {in_bounds = [true, false, true], permutation_map = affine_map<(d0, d1) -> (0, d1, d0)>}
    : memref<3x5xi32>, vector<2x2x2xi32>
  return %v : vector<2x2x2xi32>
}

//--- after.mlir
func.func @f(%m: memref<3x5xi32>, %mask: vector<2x2xi1>, %i: index, %pad: i32) -> vector<2x2x2xi32> {
  %c1 = arith.constant 1 : index
  %v = vector.transfer_read %m[%c1, %i], %pad, %mask : memref<3x5xi32>, vector<2x2xi32>
  %w = vector.broadcast %v : vector<2x2xi32> to vector<2x2x2xi32>
  %r = vector.transpose %w, [0, 2, 1] : vector<2x2x2xi32> to vector<2x2x2xi32>
  return %r : vector<2x2x2xi32>
}
