// The room of one earlier op does not excuse another op that gains room, or a looser bound.
// RUN: %pair && %verdicts before.mlir after.mlir --timeout 1 | FileCheck %s
// CHECK:      exp_moved: unknown
// CHECK-NEXT: zero_added: refuted
// CHECK-NEXT: local_bound: unknown
// CHECK-NEXT: sum_shared: unknown
// CHECK-NEXT: narrowed: unknown
// CHECK-NEXT: one_folded: proved

//--- before.mlir
func.func @exp_moved(%x: tensor<2xf32>, %y: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %a = math.exp %x : tensor<2xf32>
  %b = tosa.exp %y : (tensor<2xf32>) -> tensor<2xf32>
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}
func.func @zero_added(%x: tensor<2xf32>, %y: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %b = tosa.add %y, %y : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %x, %b : tensor<2xf32>, tensor<2xf32>
}
func.func @local_bound(%x: tensor<1x1x3x1xf32>, %w: tensor<1x1x2x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x2x1xf32> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0,0,0,0>, stride = array<i64: 1, 1>, local_bound = true} : (tensor<1x1x3x1xf32>, tensor<1x1x2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x2x1xf32>
  return %r : tensor<1x1x2x1xf32>
}
func.func @sum_shared(%x: tensor<1xf32>, %y: tensor<1xf32>) -> (tensor<1xf32>, tensor<1xf32>) {
  %both = tosa.concat %x, %y {axis = 0 : i32} : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  %loose = tosa.reduce_sum %both {axis = 0 : i32} : (tensor<2xf32>) -> tensor<1xf32>
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %first = tosa.add %zero, %x : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %tight = tosa.add %first, %y : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  return %tight, %loose : tensor<1xf32>, tensor<1xf32>
}
func.func @narrowed(%x: tensor<2xf32>) -> tensor<2xf16> {
  %r = arith.truncf %x : tensor<2xf32> to tensor<2xf16>
  return %r : tensor<2xf16>
}
func.func @one_folded(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %c = "tosa.const"() <{values = dense<[2.0, 4.0]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %folded = tosa.reciprocal %c : (tensor<2xf32>) -> tensor<2xf32>
  %kept = tosa.reciprocal %x : (tensor<2xf32>) -> tensor<2xf32>
  return %folded, %kept : tensor<2xf32>, tensor<2xf32>
}

//--- after.mlir
func.func @exp_moved(%x: tensor<2xf32>, %y: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %a = tosa.exp %x : (tensor<2xf32>) -> tensor<2xf32>
  %b = tosa.exp %y : (tensor<2xf32>) -> tensor<2xf32>
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}
func.func @zero_added(%x: tensor<2xf32>, %y: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %c = arith.constant 0.0 : f32
  %z = tensor.splat %c : tensor<2xf32>
  %a = tosa.add %x, %z : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  %b = tosa.add %y, %y : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  return %a, %b : tensor<2xf32>, tensor<2xf32>
}
func.func @local_bound(%x: tensor<1x1x3x1xf32>, %w: tensor<1x1x2x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x2x1xf32> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0,0,0,0>, stride = array<i64: 1, 1>, local_bound = false} : (tensor<1x1x3x1xf32>, tensor<1x1x2x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x2x1xf32>
  return %r : tensor<1x1x2x1xf32>
}
func.func @sum_shared(%x: tensor<1xf32>, %y: tensor<1xf32>) -> (tensor<1xf32>, tensor<1xf32>) {
  %both = tosa.concat %x, %y {axis = 0 : i32} : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  %loose = tosa.reduce_sum %both {axis = 0 : i32} : (tensor<2xf32>) -> tensor<1xf32>
  return %loose, %loose : tensor<1xf32>, tensor<1xf32>
}
func.func @narrowed(%x: tensor<2xf32>) -> tensor<2xf16> {
  %r = tosa.cast %x : (tensor<2xf32>) -> tensor<2xf16>
  return %r : tensor<2xf16>
}
func.func @one_folded(%x: tensor<2xf32>) -> (tensor<2xf32>, tensor<2xf32>) {
  %folded = "tosa.const"() <{values = dense<[0.5, 0.25]> : tensor<2xf32>}> : () -> tensor<2xf32>
  %kept = tosa.reciprocal %x : (tensor<2xf32>) -> tensor<2xf32>
  return %folded, %kept : tensor<2xf32>, tensor<2xf32>
}
