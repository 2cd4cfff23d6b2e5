// Lanes of one shape are asked once, which must not hide the one that differs.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/extract %and/extract %or/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output result[77]

//--- before.mlir
func.func @f(%a: vector<128xi32>, %b: vector<128xi32>) -> vector<128xi32> {
  %sum = arith.addi %a, %b : vector<128xi32>
  return %sum : vector<128xi32>
}

//--- after.mlir
func.func @f(%a: vector<128xi32>, %b: vector<128xi32>) -> vector<128xi32> {
  %or = arith.ori %a, %b : vector<128xi32>
  %and = arith.andi %a, %b : vector<128xi32>
  %lane = vector.extract %and[77] : i32 from vector<128xi32>
  %carries = vector.insert %lane, %and[77] : i32 into vector<128xi32>
  %sum = arith.addi %or, %carries : vector<128xi32>
  return %sum : vector<128xi32>
}
