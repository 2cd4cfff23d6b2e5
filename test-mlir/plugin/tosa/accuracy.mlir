// A difference within the error that the specification allows is no refutation, and one beyond it is.
// RUN: %pair && %verdicts tosa.mlir near.mlir --timeout 1 | FileCheck %s --check-prefix NEAR
// NEAR:      reordered: unknown
// NEAR-NEXT: scaled: unknown
// RUN: sed 's/%%first, %%later/%%later, %%later/; s/1.0000003/1.01/' near.mlir > far.mlir
// RUN: %verdicts tosa.mlir far.mlir | FileCheck %s --check-prefix FAR
// FAR:      reordered: refuted
// FAR-NEXT: scaled: refuted

// An op of TOSA may be less accurate than that of `math`, so it cannot take its place.
// RUN: sed 's/tosa.exp %%x : .*/math.exp %%x : tensor<1xf32>/' tosa.mlir > math.mlir
// RUN: %verdicts tosa.mlir math.mlir | FileCheck %s --check-prefix DOWN
// DOWN: scaled: proved
// RUN: %verdicts math.mlir tosa.mlir --timeout 1 | FileCheck %s --check-prefix UP
// UP: scaled: unknown

//--- tosa.mlir
func.func @reordered(%x: tensor<3xf32>) -> tensor<1xf32> {
  %r = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<3xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}
func.func @scaled(%x: tensor<1xf32>) -> tensor<1xf32> {
  %r = tosa.exp %x : (tensor<1xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}

//--- near.mlir
func.func @reordered(%x: tensor<3xf32>) -> tensor<1xf32> {
  %first = tensor.extract_slice %x[0] [1] [1] : tensor<3xf32> to tensor<1xf32>
  %second = tensor.extract_slice %x[1] [1] [1] : tensor<3xf32> to tensor<1xf32>
  %third = tensor.extract_slice %x[2] [1] [1] : tensor<3xf32> to tensor<1xf32>
  %later = arith.addf %second, %third : tensor<1xf32>
  %r = arith.addf %first, %later : tensor<1xf32>
  return %r : tensor<1xf32>
}
func.func @scaled(%x: tensor<1xf32>) -> tensor<1xf32> {
  %factor = arith.constant dense<1.0000003> : tensor<1xf32>
  %exact = math.exp %x : tensor<1xf32>
  %r = arith.mulf %exact, %factor : tensor<1xf32>
  return %r : tensor<1xf32>
}
