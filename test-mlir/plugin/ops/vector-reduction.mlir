// A masked reduction, against one whose other lanes hold the neutral element.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/dense<0>/dense<1>/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output result

//--- before.mlir
func.func @f(%v: vector<16xi32>, %count: index) -> i32 {
  %mask = vector.create_mask %count : vector<16xi1>
  %sum = vector.mask %mask { vector.reduction <add>, %v : vector<16xi32> into i32 } : vector<16xi1> -> i32
  return %sum : i32
}

//--- after.mlir
func.func @f(%v: vector<16xi32>, %count: index) -> i32 {
  %neutral = arith.constant dense<0> : vector<16xi32>
  %mask = vector.create_mask %count : vector<16xi1>
  %kept = arith.select %mask, %v, %neutral : vector<16xi1>, vector<16xi32>
  %sum = vector.reduction <add>, %kept : vector<16xi32> into i32
  return %sum : i32
}
