// Each op against another way to say it. A slip in each function is refuted.
// RUN: %pair && %proves after.mlir
// RUN: sed -E 's|^(.*) // slip: (.*)$|\2|' after.mlir > wrong.mlir
// RUN: %verdicts before.mlir wrong.mlir | FileCheck %s --implicit-check-not=proved --implicit-check-not=unknown
// CHECK-COUNT-11: : refuted

//--- before.mlir
func.func @slices(%a: tensor<40x60xi32>, %i: index) -> tensor<5xi32> {
  %s = tensor.extract_slice %a[2, 3] [10, 20] [3, 2] : tensor<40x60xi32> to tensor<10x20xi32>
  %r = tensor.extract_slice %s[1, 4] [1, 5] [1, 3] : tensor<10x20xi32> to tensor<5xi32>
  return %r : tensor<5xi32>
}
func.func @pad(%a: tensor<3x4xi32>, %x: i32) -> tensor<4x7xi32> {
  %r = tensor.pad %a low[1, 2] high[0, 1] {
  ^bb0(%i: index, %j: index):
    tensor.yield %x : i32
  } : tensor<3x4xi32> to tensor<4x7xi32>
  return %r : tensor<4x7xi32>
}
func.func @concat(%a: tensor<2x3xi8>, %b: tensor<2x5xi8>) -> tensor<2x8xi8> {
  %r = tensor.concat dim(1) %a, %b : (tensor<2x3xi8>, tensor<2x5xi8>) -> tensor<2x8xi8>
  return %r : tensor<2x8xi8>
}
func.func @reshape(%a: tensor<4x6xi32>) -> i32 {
  %c1 = arith.constant 1 : index
  %shape = arith.constant dense<[3, 8]> : tensor<2xi64>
  %b = tensor.reshape %a(%shape) : (tensor<4x6xi32>, tensor<2xi64>) -> tensor<3x8xi32>
  %r = tensor.extract %b[%c1, %c1] : tensor<3x8xi32>
  return %r : i32
}
func.func @resource(%i: index) -> i32 {
  %w = arith.constant dense_resource<weights> : tensor<3xi32>
  %r = tensor.extract %w[%i] : tensor<3xi32>
  return %r : i32
}
func.func @elementwise(%a: tensor<?xi8>) -> tensor<?xi8> {
  %r = arith.addi %a, %a : tensor<?xi8>
  return %r : tensor<?xi8>
}
func.func @gather(%a: tensor<4x3xi32>, %at: tensor<2x1xindex>) -> i32 {
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %rows = tensor.gather %a[%at] gather_dims([0]) : (tensor<4x3xi32>, tensor<2x1xindex>) -> tensor<2x3xi32>
  %r = tensor.extract %rows[%c1, %c2] : tensor<2x3xi32>
  return %r : i32
}
// The two positions are promised to differ, so the order of the updates does not matter.
func.func @scatter(%a: tensor<4xi32>, %x: i32, %y: i32, %i: index, %j: index) -> tensor<4xi32> {
  %at = tensor.from_elements %i, %j : tensor<2x1xindex>
  %new = tensor.from_elements %x, %y : tensor<2x1xi32>
  %r = tensor.scatter %new into %a[%at] scatter_dims([0]) unique : (tensor<2x1xi32>, tensor<4xi32>, tensor<2x1xindex>) -> tensor<4xi32>
  return %r : tensor<4xi32>
}
// What is not written of an empty tensor may become anything.
func.func @empty(%x: f32) -> tensor<2xf32> {
  %c0 = arith.constant 0 : index
  %e = tensor.empty() : tensor<2xf32>
  %r = tensor.insert %x into %e[%c0] : tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @shape(%a: tensor<?x?xf32>) -> index {
  %c1 = arith.constant 1 : index
  %shape = shape.shape_of %a : tensor<?x?xf32> -> tensor<?xindex>
  %sizes = shape.to_extent_tensor %shape : tensor<?xindex> -> tensor<2xindex>
  %r = tensor.extract %sizes[%c1] : tensor<2xindex>
  return %r : index
}
// A cast must hold.
func.func @cast(%a: tensor<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %r = tensor.extract %a[%c0] : tensor<?xf32>
  return %r : f32
}
{-# dialect_resources: { builtin: { weights: "0x04000000030000000500000007000000" } } #-}

//--- after.mlir
func.func @slices(%a: tensor<40x60xi32>, %i: index) -> tensor<5xi32> {
  %r = tensor.extract_slice %a[5, 11] [1, 5] [1, 6] : tensor<40x60xi32> to tensor<5xi32> // slip: %r = tensor.extract_slice %a[5, 7] [1, 5] [1, 6] : tensor<40x60xi32> to tensor<5xi32>
  return %r : tensor<5xi32>
}
func.func @pad(%a: tensor<3x4xi32>, %x: i32) -> tensor<4x7xi32> {
  %all = tensor.splat %x : tensor<4x7xi32>
  %c2 = arith.constant 2 : index // slip: %c2 = arith.constant 1 : index
  %r = tensor.insert_slice %a into %all[1, %c2] [3, 4] [1, 1] : tensor<3x4xi32> into tensor<4x7xi32>
  return %r : tensor<4x7xi32>
}
func.func @concat(%a: tensor<2x3xi8>, %b: tensor<2x5xi8>) -> tensor<2x8xi8> {
  %e = tensor.empty() : tensor<2x8xi8>
  %c3 = arith.constant 3 : index // slip: %c3 = arith.constant 2 : index
  %half = tensor.insert_slice %b into %e[0, %c3] [2, 5] [1, 1] : tensor<2x5xi8> into tensor<2x8xi8>
  %r = tensor.insert_slice %a into %half[0, 0] [2, 3] [1, 1] : tensor<2x3xi8> into tensor<2x8xi8>
  return %r : tensor<2x8xi8>
}
func.func @reshape(%a: tensor<4x6xi32>) -> i32 {
  %c9 = arith.constant 9 : index // slip: %c9 = arith.constant 7 : index
  %flat = tensor.collapse_shape %a [[0, 1]] : tensor<4x6xi32> into tensor<24xi32>
  %r = tensor.extract %flat[%c9] : tensor<24xi32>
  return %r : i32
}
func.func @resource(%i: index) -> i32 {
  %w = arith.constant sparse<[[0], [1], [2]], [3, 5, 7]> : tensor<3xi32> // slip: %w = arith.constant sparse<[[0], [1]], [3, 5]> : tensor<3xi32>
  %r = tensor.extract %w[%i] : tensor<3xi32>
  return %r : i32
}
func.func @elementwise(%a: tensor<?xi8>) -> tensor<?xi8> {
  %c0 = arith.constant 0 : index
  %one = arith.constant 1 : i8
  %n = tensor.dim %a, %c0 : tensor<?xi8>
  %r = tensor.generate %n {
  ^bb0(%i: index):
    %x = tensor.extract %a[%i] : tensor<?xi8>
    %y = arith.shli %x, %one : i8 // slip: %y = arith.shli %x, %one overflow<nsw> : i8
    tensor.yield %y : i8
  } : tensor<?xi8>
  return %r : tensor<?xi8>
}
func.func @gather(%a: tensor<4x3xi32>, %at: tensor<2x1xindex>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index // slip: %c1 = arith.constant 0 : index
  %c2 = arith.constant 2 : index
  %row = tensor.extract %at[%c1, %c0] : tensor<2x1xindex>
  %r = tensor.extract %a[%row, %c2] : tensor<4x3xi32>
  return %r : i32
}
func.func @scatter(%a: tensor<4xi32>, %x: i32, %y: i32, %i: index, %j: index) -> tensor<4xi32> {
  %b = tensor.insert %y into %a[%j] : tensor<4xi32> // slip: %b = tensor.insert %x into %a[%j] : tensor<4xi32>
  %r = tensor.insert %x into %b[%i] : tensor<4xi32>
  return %r : tensor<4xi32>
}
func.func @empty(%x: f32) -> tensor<2xf32> {
  %r = tensor.splat %x : tensor<2xf32> // slip: %r = tensor.empty() : tensor<2xf32>
  return %r : tensor<2xf32>
}
func.func @shape(%a: tensor<?x?xf32>) -> index {
  %c1 = arith.constant 1 : index // slip: %c1 = arith.constant 0 : index
  %r = tensor.dim %a, %c1 : tensor<?x?xf32>
  return %r : index
}
func.func @cast(%a: tensor<?xf32>) -> f32 {
  %c0 = arith.constant 0 : index
  %b = tensor.cast %a : tensor<?xf32> to tensor<?xf32> // slip: %b = tensor.cast %a : tensor<?xf32> to tensor<4xf32>
  %r = tensor.extract %b[%c0] : tensor<?xf32> // slip: %r = tensor.extract %b[%c0] : tensor<4xf32>
  return %r : f32
}
