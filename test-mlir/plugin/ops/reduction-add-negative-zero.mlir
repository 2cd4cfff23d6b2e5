// Without an accumulator, a float sum may start from +0.0 or from its first lane. They differ if all lanes are -0.0.
// RUN: %pair && %exits 3 cgra-tv check before.mlir after.mlir | FileCheck %s
// RUN: %exits 3 cgra-tv check after.mlir before.mlir | FileCheck %s
// CHECK-LABEL: unknown from_first_lane (
// CHECK: whether a float sum starts from +0.0 or from its first lane
// CHECK-LABEL: unknown from_zero (
// CHECK: whether a float sum starts from +0.0 or from its first lane
// CHECK-LABEL: proved with_accumulator (
// CHECK-LABEL: proved product (
// CHECK-LABEL: proved on_both_sides (
//
// RUN: %mutate before.mlir wrong.mlir 's/addf %a#0, %a#1/subf %a#0, %a#1/'
// RUN: %exits 1 cgra-tv check --reproducer failures after.mlir wrong.mlir | FileCheck %s --check-prefix=WRONG
// WRONG: refuted from_first_lane (

//--- before.mlir
func.func @from_first_lane(%v: vector<2xf32>) -> f32 {
  %a:2 = vector.to_elements %v : vector<2xf32>
  %r = arith.addf %a#0, %a#1 : f32
  return %r : f32
}
func.func @from_zero(%v: vector<2xf32>) -> f32 {
  %zero = arith.constant 0.0 : f32
  %r = vector.reduction <add>, %v, %zero : vector<2xf32> into f32
  return %r : f32
}
func.func @with_accumulator(%v: vector<2xf32>, %x: f32) -> f32 {
  %a:2 = vector.to_elements %v : vector<2xf32>
  %s = arith.addf %x, %a#0 : f32
  %r = arith.addf %s, %a#1 : f32
  return %r : f32
}
func.func @product(%v: vector<2xf32>) -> f32 {
  %a:2 = vector.to_elements %v : vector<2xf32>
  %r = arith.mulf %a#0, %a#1 : f32
  return %r : f32
}
func.func @on_both_sides(%v: vector<2xf32>) -> f32 {
  %all = vector.constant_mask [2] : vector<2xi1>
  %r = vector.mask %all { vector.reduction <add>, %v : vector<2xf32> into f32 } : vector<2xi1> -> f32
  return %r : f32
}

//--- after.mlir
func.func @from_first_lane(%v: vector<2xf32>) -> f32 {
  %r = vector.reduction <add>, %v : vector<2xf32> into f32
  return %r : f32
}
func.func @from_zero(%v: vector<2xf32>) -> f32 {
  %r = vector.reduction <add>, %v : vector<2xf32> into f32
  return %r : f32
}
func.func @with_accumulator(%v: vector<2xf32>, %x: f32) -> f32 {
  %r = vector.reduction <add>, %v, %x : vector<2xf32> into f32
  return %r : f32
}
func.func @product(%v: vector<2xf32>) -> f32 {
  %r = vector.reduction <mul>, %v : vector<2xf32> into f32
  return %r : f32
}
func.func @on_both_sides(%v: vector<2xf32>) -> f32 {
  %r = vector.reduction <add>, %v : vector<2xf32> into f32
  return %r : f32
}
