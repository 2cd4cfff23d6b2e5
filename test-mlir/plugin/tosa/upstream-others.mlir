// Miscompilations by LLVM 22.1.8.
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(canonicalize,tosa-to-linalg))' -o %t.mlir
// RUN: %verdicts %s %t.mlir | FileCheck %s

// The lowering rounds a position before the first pixel towards zero, and then extrapolates.
// CHECK: edge: refuted
func.func @edge(%x: tensor<1x2x2x1xi8>) -> tensor<1x1x1x1xi32> {
  %scale = tosa.const_shape {values = dense<[2, 1, 2, 1]> : tensor<4xindex>} : () -> !tosa.shape<4>
  %offset = tosa.const_shape {values = dense<[-1, 0]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %border = tosa.const_shape {values = dense<[-3, -2]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %r = tosa.resize %x, %scale, %offset, %border {mode = BILINEAR}
      : (tensor<1x2x2x1xi8>, !tosa.shape<4>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<1x1x1x1xi32>
  return %r : tensor<1x1x1x1xi32>
}

// The lowering extends the sign of an unsigned number.
// CHECK: widened: refuted
func.func @widened(%x: tensor<1xui8>) -> tensor<1xi32> {
  %r = tosa.cast %x : (tensor<1xui8>) -> tensor<1xi32>
  return %r : tensor<1xi32>
}

// The folder drops both, though the first saturates at -128.
// CHECK: negated_twice: refuted
func.func @negated_twice(%x: tensor<1xi8>) -> tensor<1xi8> {
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %once = tosa.negate %x, %zero, %zero : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  %twice = tosa.negate %once, %zero, %zero : (tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1xi8>
  return %twice : tensor<1xi8>
}

// The folder gives 0 for a NaN and an infinity too.
// CHECK: times_zero: refuted
func.func @times_zero(%x: tensor<1xf32>) -> tensor<1xf32> {
  %none = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %r = tosa.mul %x, %zero, %none : (tensor<1xf32>, tensor<1xf32>, tensor<1xi8>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}

// It is dropped, though it replaces a NaN.
// CHECK: widest_clamp: refuted
func.func @widest_clamp(%x: tensor<1xf32>) -> tensor<1xf32> {
  %r = tosa.clamp %x {min_val = 0xFF800000 : f32, max_val = 0x7F800000 : f32, nan_mode = IGNORE} : (tensor<1xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}
