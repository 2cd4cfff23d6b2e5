// One op in each function, at sizes that cannot be unrolled.
func.func @matmul(%a: tensor<300x200xf32>, %b: tensor<200x100xf32>, %c: tensor<300x100xf32>) -> tensor<300x100xf32> {
  %r = linalg.matmul ins(%a, %b : tensor<300x200xf32>, tensor<200x100xf32>) outs(%c : tensor<300x100xf32>) -> tensor<300x100xf32>
  return %r : tensor<300x100xf32>
}

func.func @convolution(%x: tensor<2x65x65x8xi8>, %w: tensor<3x3x8x16xi8>, %y: tensor<2x32x32x16xi32>) -> tensor<2x32x32x16xi32> {
  %r = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>, dilations = dense<1> : tensor<2xi64>}
    ins(%x, %w : tensor<2x65x65x8xi8>, tensor<3x3x8x16xi8>) outs(%y : tensor<2x32x32x16xi32>) -> tensor<2x32x32x16xi32>
  return %r : tensor<2x32x32x16xi32>
}

func.func @pooling(%x: tensor<8x1x1004x64xf32>, %y: tensor<8x1x1000x64xf32>) -> tensor<8x1x1000x64xf32> {
  %window = tensor.empty() : tensor<1x3xf32>
  %r = linalg.pooling_nhwc_max {strides = dense<1> : tensor<2xi64>, dilations = dense<2> : tensor<2xi64>}
    ins(%x, %window : tensor<8x1x1004x64xf32>, tensor<1x3xf32>) outs(%y : tensor<8x1x1000x64xf32>) -> tensor<8x1x1000x64xf32>
  return %r : tensor<8x1x1000x64xf32>
}

func.func @softmax(%x: tensor<?x1000xf32>) -> tensor<?x1000xf32> {
  %r = linalg.softmax dimension(1) ins(%x : tensor<?x1000xf32>) outs(%x : tensor<?x1000xf32>) -> tensor<?x1000xf32>
  return %r : tensor<?x1000xf32>
}
