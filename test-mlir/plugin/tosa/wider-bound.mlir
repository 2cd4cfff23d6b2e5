// A later op may compute the same as an earlier one, and still have a wider bound.
// RUN: %pair && %verdicts before.mlir after.mlir --timeout 1 | FileCheck %s
// CHECK:      longer_sum: unknown
// CHECK-NEXT: wider_input: unknown
// CHECK-NEXT: cast_of_constant: unknown: {{.*}}only bounded, such as this tosa.cast

//--- before.mlir
func.func @longer_sum(%x: tensor<1xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %zero = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %first = arith.addf %zero, %x : tensor<1xf32>
  %both = tosa.add %first, %y : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  %r = tosa.reduce_sum %both {axis = 0 : i32} : (tensor<1xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}
func.func @wider_input(%x: tensor<1x1x2x1xf32>, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x1x1xf32> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %s = tensor.extract_slice %x[0, 0, 0, 0] [1, 1, 1, 1] [1, 1, 1, 1] : tensor<1x1x2x1xf32> to tensor<1x1x1x1xf32>
  %r = tosa.conv2d %s, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0,0,0,0>, stride = array<i64: 1, 1>} : (tensor<1x1x1x1xf32>, tensor<1x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x1xf32>
  return %r : tensor<1x1x1x1xf32>
}
func.func @cast_of_constant() -> tensor<1xf16> {
  %r = "tosa.const"() <{values = dense<0.3> : tensor<1xf16>}> : () -> tensor<1xf16>
  return %r : tensor<1xf16>
}

//--- after.mlir
func.func @longer_sum(%x: tensor<1xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %both = tosa.concat %x, %y {axis = 0 : i32} : (tensor<1xf32>, tensor<1xf32>) -> tensor<2xf32>
  %r = tosa.reduce_sum %both {axis = 0 : i32} : (tensor<2xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}
func.func @wider_input(%x: tensor<1x1x2x1xf32>, %w: tensor<1x1x1x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x1x1xf32> {
  %z = "tosa.const"() <{values = dense<0.0> : tensor<1xf32>}> : () -> tensor<1xf32>
  %s = tosa.conv2d %x, %w, %b, %z, %z {acc_type = f32, dilation = array<i64: 1, 1>, pad = array<i64: 0,0,0,0>, stride = array<i64: 1, 1>} : (tensor<1x1x2x1xf32>, tensor<1x1x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x2x1xf32>
  %r = tensor.extract_slice %s[0, 0, 0, 0] [1, 1, 1, 1] [1, 1, 1, 1] : tensor<1x1x2x1xf32> to tensor<1x1x1x1xf32>
  return %r : tensor<1x1x1x1xf32>
}
func.func @cast_of_constant() -> tensor<1xf16> {
  %c = "tosa.const"() <{values = dense<0.3> : tensor<1xf32>}> : () -> tensor<1xf32>
  %r = tosa.cast %c : (tensor<1xf32>) -> tensor<1xf16>
  return %r : tensor<1xf16>
}
