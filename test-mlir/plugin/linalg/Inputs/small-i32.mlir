func.func @matmul(%a: tensor<3x4xi8>, %b: tensor<4x2xi8>, %c: tensor<3x2xi32>) -> tensor<3x2xi32> {
  %r = linalg.matmul ins(%a, %b : tensor<3x4xi8>, tensor<4x2xi8>) outs(%c : tensor<3x2xi32>) -> tensor<3x2xi32>
  return %r : tensor<3x2xi32>
}
