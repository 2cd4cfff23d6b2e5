// Float functions are black boxes, and addition commutes.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/math.sin/math.cos/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output result

//--- before.mlir
func.func @f(%x: f32, %y: f32) -> f32 {
  %sine = math.sin %x : f32
  %size = math.absf %y : f32
  %sum = arith.addf %sine, %size : f32
  return %sum : f32
}

//--- after.mlir
func.func @f(%x: f32, %y: f32) -> f32 {
  %one = arith.constant 1.0 : f32
  %size = math.copysign %y, %one : f32
  %sine = math.sin %x : f32
  %sum = arith.addf %size, %sine : f32
  return %sum : f32
}
