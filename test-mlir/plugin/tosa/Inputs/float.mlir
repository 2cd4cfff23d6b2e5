// A separable convolution with its activation, a pool and a classifier.
func.func @separable(%x: tensor<1x56x56x32xf32>, %taps: tensor<3x3x32x1xf32>, %shift: tensor<32xf32>,
                     %weights: tensor<64x1x1x32xf32>, %bias: tensor<64xf32>) -> tensor<1x28x28x64xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %depthwise = tosa.depthwise_conv2d %x, %taps, %shift, %zero, %zero
      {acc_type = f32, pad = array<i64: 0, 1, 0, 1>, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>}
      : (tensor<1x56x56x32xf32>, tensor<3x3x32x1xf32>, tensor<32xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x28x28x32xf32>
  %relu6 = tosa.clamp %depthwise {min_val = 0.0 : f32, max_val = 6.0 : f32} : (tensor<1x28x28x32xf32>) -> tensor<1x28x28x32xf32>
  %pointwise = tosa.conv2d %relu6, %weights, %bias, %zero, %zero
      {acc_type = f32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x28x28x32xf32>, tensor<64x1x1x32xf32>, tensor<64xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x28x28x64xf32>
  return %pointwise : tensor<1x28x28x64xf32>
}

func.func @residual(%x: tensor<?x56x56x64xf32>, %weights: tensor<64x3x3x64xf32>, %bias: tensor<64xf32>) -> tensor<?x56x56x64xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %sums = tosa.conv2d %x, %weights, %bias, %zero, %zero
      {acc_type = f32, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<?x56x56x64xf32>, tensor<64x3x3x64xf32>, tensor<64xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<?x56x56x64xf32>
  %joined = tosa.add %sums, %x : (tensor<?x56x56x64xf32>, tensor<?x56x56x64xf32>) -> tensor<?x56x56x64xf32>
  %gate = tosa.sigmoid %joined : (tensor<?x56x56x64xf32>) -> tensor<?x56x56x64xf32>
  return %gate : tensor<?x56x56x64xf32>
}

func.func @classifier(%x: tensor<1x7x7x1280xf32>, %weights: tensor<1000x1280xf32>, %bias: tensor<1x1x1000xf32>) -> tensor<1x1x1000xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %row = tosa.const_shape {values = dense<[1, 1, -1]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %matrix = tosa.const_shape {values = dense<[1, 1280, 1000]> : tensor<3xindex>} : () -> !tosa.shape<3>
  %means = tosa.avg_pool2d %x, %zero, %zero
      {acc_type = f32, kernel = array<i64: 7, 7>, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>}
      : (tensor<1x7x7x1280xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1x1280xf32>
  %features = tosa.reshape %means, %row : (tensor<1x1x1x1280xf32>, !tosa.shape<3>) -> tensor<1x1x1280xf32>
  %turned = tosa.transpose %weights {perms = array<i32: 1, 0>} : (tensor<1000x1280xf32>) -> tensor<1280x1000xf32>
  %batched = tosa.reshape %turned, %matrix : (tensor<1280x1000xf32>, !tosa.shape<3>) -> tensor<1x1280x1000xf32>
  %scores = tosa.matmul %features, %batched, %zero, %zero
      : (tensor<1x1x1280xf32>, tensor<1x1280x1000xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x1x1000xf32>
  %logits = tosa.add %scores, %bias : (tensor<1x1x1000xf32>, tensor<1x1x1000xf32>) -> tensor<1x1x1000xf32>
  return %logits : tensor<1x1x1000xf32>
}

func.func @normalise(%x: tensor<128x768xf32>) -> tensor<128x768xf32> {
  %none = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %epsilon = "tosa.const"() {values = dense<1.0e-5> : tensor<1x1xf32>} : () -> tensor<1x1xf32>
  %squares = tosa.mul %x, %x, %none : (tensor<128x768xf32>, tensor<128x768xf32>, tensor<1xi8>) -> tensor<128x768xf32>
  %sums = tosa.reduce_sum %squares {axis = 1 : i32} : (tensor<128x768xf32>) -> tensor<128x1xf32>
  %positive = tosa.add %sums, %epsilon : (tensor<128x1xf32>, tensor<1x1xf32>) -> tensor<128x1xf32>
  %scales = tosa.rsqrt %positive : (tensor<128x1xf32>) -> tensor<128x1xf32>
  %scaled = tosa.mul %x, %scales, %none : (tensor<128x768xf32>, tensor<128x1xf32>, tensor<1xi8>) -> tensor<128x768xf32>
  %result = tosa.erf %scaled : (tensor<128x768xf32>) -> tensor<128x768xf32>
  return %result : tensor<128x768xf32>
}
