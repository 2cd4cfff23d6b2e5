// The reason says which form has no meaning.
// RUN: mlir-opt %s --cse -o %t.mlir && %verdicts %s %t.mlir | FileCheck %s
// CHECK:      status 3
// CHECK-NEXT: inexact: unknown: tosa.apply_scale with INEXACT_ROUND is not supported
// CHECK-NEXT: unsigned: unknown: tosa.maximum on the type tensor<2xui8> is not supported
// CHECK-NEXT: integer_exp: unknown: tosa.exp on i32 is not supported
// CHECK-NEXT: spectrum: unknown: tosa.rfft2d is not supported

func.func @inexact(%x: i32, %shift: i8) -> i32 {
  %unused = arith.constant 0 : i8
  %r = tosa.apply_scale %x, %x, %shift {rounding_mode = INEXACT_ROUND} : (i32, i32, i8) -> i32
  return %r : i32
}

func.func @unsigned(%x: tensor<2xui8>, %y: tensor<2xui8>) -> tensor<2xui8> {
  %unused = arith.constant 0 : i8
  %r = tosa.maximum %x, %y : (tensor<2xui8>, tensor<2xui8>) -> tensor<2xui8>
  return %r : tensor<2xui8>
}

func.func @integer_exp(%x: tensor<2xi32>) -> tensor<2xi32> {
  %unused = arith.constant 0 : i8
  %r = tosa.exp %x : (tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}

func.func @spectrum(%x: tensor<1x2x2xf32>) -> tensor<1x2x2xf32> {
  %unused = arith.constant 0 : i8
  %real, %imaginary = tosa.rfft2d %x : (tensor<1x2x2xf32>) -> (tensor<1x2x2xf32>, tensor<1x2x2xf32>)
  return %real : tensor<1x2x2xf32>
}
