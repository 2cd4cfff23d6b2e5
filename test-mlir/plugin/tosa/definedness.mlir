// What the specification calls unpredictable may become anything, and nothing may become it.
// RUN: %pair && %verdicts tosa.mlir arith.mlir | FileCheck %s --check-prefix DOWN
// DOWN:      status 0
// DOWN-NEXT: sum: proved
// DOWN-NEXT: product: proved
// DOWN-NEXT: magnitude: proved
// DOWN-NEXT: total: proved
// DOWN-NEXT: power: proved
// RUN: %verdicts arith.mlir tosa.mlir | FileCheck %s --check-prefix UP
// UP:      sum: refuted
// UP-NEXT: product: proved
// UP-NEXT: magnitude: refuted
// UP-NEXT: total: refuted
// UP-NEXT: power: refuted

//--- tosa.mlir
func.func @sum(%x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<2xi32> {
  %r = tosa.add %x, %y : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @product(%x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<2xi32> {
  %none = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %r = tosa.mul %x, %y, %none : (tensor<2xi32>, tensor<2xi32>, tensor<1xi8>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @magnitude(%x: tensor<2xi32>) -> tensor<2xi32> {
  %r = tosa.abs %x : (tensor<2xi32>) -> tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @total(%x: tensor<2xi32>) -> tensor<1xi32> {
  %r = tosa.reduce_sum %x {axis = 0 : i32} : (tensor<2xi32>) -> tensor<1xi32>
  return %r : tensor<1xi32>
}
func.func @power(%x: tensor<1xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %r = tosa.pow %x, %y : (tensor<1xf32>, tensor<1xf32>) -> tensor<1xf32>
  return %r : tensor<1xf32>
}

//--- arith.mlir
func.func @sum(%x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<2xi32> {
  %r = arith.addi %x, %y : tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @product(%x: tensor<2xi32>, %y: tensor<2xi32>) -> tensor<2xi32> {
  %r = arith.muli %x, %y : tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @magnitude(%x: tensor<2xi32>) -> tensor<2xi32> {
  %r = math.absi %x : tensor<2xi32>
  return %r : tensor<2xi32>
}
func.func @total(%x: tensor<2xi32>) -> tensor<1xi32> {
  %first = tensor.extract_slice %x[0] [1] [1] : tensor<2xi32> to tensor<1xi32>
  %second = tensor.extract_slice %x[1] [1] [1] : tensor<2xi32> to tensor<1xi32>
  %r = arith.addi %first, %second : tensor<1xi32>
  return %r : tensor<1xi32>
}
func.func @power(%x: tensor<1xf32>, %y: tensor<1xf32>) -> tensor<1xf32> {
  %r = math.powf %x, %y : tensor<1xf32>
  return %r : tensor<1xf32>
}
