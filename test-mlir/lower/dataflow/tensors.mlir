// A function on tensors is bufferized, and that step is proved too.
// RUN: rm -rf %t && cgra-tv compile %s -o %t | grep 'proved  smooth (9 stages'
// RUN: cgra-tv run %s --in 1,2,3,4,5,6 --in 10,20,30,40,50,60 | FileCheck %s
// RUN: cgra-tv run %t/design.bs --in 1,2,3,4,5,6 --in 10,20,30,40,50,60 | FileCheck %s
// CHECK: result = {{.*}}18, 34, 50{{.*}}66, 82, 77
// RUN: cgra-tv check %s %t/design.bs
// RUN: %mutate %s %t/other.mlir 's/constant 0/constant 1/' && %exits 1 cgra-tv check %t/other.mlir %t/design.bs

func.func @smooth(%in: tensor<6xi16>, %bias: tensor<6xi16>) -> tensor<2x3xi16> {
  %zero = arith.constant 0 : i16
  %taps = arith.constant dense<[1, 2, 3]> : tensor<3xi16>
  %padded = tensor.pad %in low[1] high[1] {
  ^bb0(%i: index):
    tensor.yield %zero : i16
  } : tensor<6xi16> to tensor<8xi16>
  %out = linalg.conv_1d ins(%padded, %taps : tensor<8xi16>, tensor<3xi16>) outs(%bias : tensor<6xi16>) -> tensor<6xi16>
  %rows = tensor.expand_shape %out [[0, 1]] output_shape [2, 3] : tensor<6xi16> into tensor<2x3xi16>
  return %rows : tensor<2x3xi16>
}
