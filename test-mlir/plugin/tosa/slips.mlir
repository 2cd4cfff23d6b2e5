// A slip in a lowering is refuted, though the specification leaves a float sum some room.
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg))' -o %t.mlir
// RUN: sed -e 's/dilations = dense<2>/dilations = dense<1>/' \
// RUN:     -e 's/constant -7 : i8/constant 0 : i8/; s/DOUBLE_ROUND/SINGLE_ROUND/; s/arith.negf/math.absf/' \
// RUN:     -e 's/arith.minsi \(.*\) : index/arith.maxsi \1 : index/; s/cmpi sgt/cmpi sge/' %t.mlir > %t.wrong.mlir
// RUN: %verdicts %s %t.wrong.mlir | FileCheck %s
// CHECK:      dilation_lost: refuted
// CHECK-NEXT: padded_without_zero_point: refuted
// CHECK-NEXT: padding_counted: refuted
// CHECK-NEXT: rounded_once: refuted
// CHECK-NEXT: sign_lost: refuted
// CHECK-NEXT: last_of_equals: refuted

func.func @dilation_lost(%x: tensor<1x3x1x1xf32>, %w: tensor<1x2x1x1xf32>, %b: tensor<1xf32>) -> tensor<1x1x1x1xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %sums = tosa.conv2d %x, %w, %b, %zero, %zero
      {acc_type = f32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 2, 2>}
      : (tensor<1x3x1x1xf32>, tensor<1x2x1x1xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x1xf32>
  return %sums : tensor<1x1x1x1xf32>
}

func.func @padded_without_zero_point(%x: tensor<1x2x2x1xi8>, %w: tensor<2x2x1x2xi8>, %b: tensor<2xi32>) -> tensor<1x2x2x2xi32> {
  %zero = "tosa.const"() {values = dense<-7> : tensor<1xi8>} : () -> tensor<1xi8>
  %sums = tosa.depthwise_conv2d %x, %w, %b, %zero, %zero
      {acc_type = i32, pad = array<i64: 1, 0, 1, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x2x2x1xi8>, tensor<2x2x1x2xi8>, tensor<2xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x2x2x2xi32>
  return %sums : tensor<1x2x2x2xi32>
}

func.func @padding_counted(%x: tensor<1x2x2x1xf32>) -> tensor<1x2x2x1xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %means = tosa.avg_pool2d %x, %zero, %zero
      {acc_type = f32, kernel = array<i64: 2, 2>, pad = array<i64: 1, 0, 1, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x2x2x1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x2x2x1xf32>
  return %means : tensor<1x2x2x1xf32>
}

func.func @rounded_once(%x: tensor<1xi32>) -> tensor<1xi8> {
  %multiplier = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<33> : tensor<1xi8>} : () -> tensor<1xi8>
  %before = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %after = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %bytes = tosa.rescale %x, %multiplier, %shift, %before, %after
      {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = false, input_unsigned = false, output_unsigned = false}
      : (tensor<1xi32>, tensor<1xi32>, tensor<1xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1xi8>
  return %bytes : tensor<1xi8>
}

func.func @sign_lost(%x: tensor<2xf32>) -> tensor<2xf32> {
  %gate = tosa.sigmoid %x : (tensor<2xf32>) -> tensor<2xf32>
  return %gate : tensor<2xf32>
}

func.func @last_of_equals(%x: tensor<3xi8>) -> tensor<i32> {
  %best = tosa.argmax %x {axis = 0 : i32} : (tensor<3xi8>) -> tensor<i32>
  return %best : tensor<i32>
}
