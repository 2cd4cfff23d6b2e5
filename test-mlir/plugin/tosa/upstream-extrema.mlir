// Miscompilations by LLVM 22.1.8: a search starts from the last finite float, and so never finds an infinity.
// RUN: mlir-opt %s --pass-pipeline='builtin.module(func.func(tosa-to-linalg-named,tosa-to-linalg))' -o %t.mlir
// RUN: rm -rf %t && %exits 1 cgra-tv check %s %t.mlir --prover smt --reproducer %t | FileCheck %s
// CHECK: refuted pool
// CHECK: it is proved with --assume finite-extrema
// CHECK: refuted least
// CHECK: refuted position
// RUN: cgra-tv check %s %t.mlir --assume finite-extrema

// The grant excuses no other slip.
// RUN: sed 's/arith.minimumf/arith.maximumf/; s/cmpf ugt/cmpf uge/; s/constant -3.40282347E+38/constant 0.0/' %t.mlir > %t.wrong.mlir
// RUN: %verdicts %s %t.wrong.mlir --prover smt --assume finite-extrema | FileCheck %s --check-prefix WRONG
// WRONG-COUNT-3: refuted

func.func @pool(%x: tensor<1x2x2x1xf32>) -> tensor<1x1x1x1xf32> {
  %r = tosa.max_pool2d %x {kernel = array<i64: 2, 2>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x2x2x1xf32>) -> tensor<1x1x1x1xf32>
  return %r : tensor<1x1x1x1xf32>
}

func.func @least(%x: tensor<2xf32>) -> tensor<1xf32> {
  %r = tosa.reduce_min %x {axis = 0 : i32, nan_mode = IGNORE} : (tensor<2xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}

func.func @position(%x: tensor<2xf32>) -> tensor<i32> {
  %r = tosa.argmax %x {axis = 0 : i32} : (tensor<2xf32>) -> tensor<i32>
  return %r : tensor<i32>
}
