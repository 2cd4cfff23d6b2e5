// What the passes inside TOSA work on.
func.func @unranked(%x: tensor<100x1xi32>, %y: tensor<1x200xi32>) -> tensor<?x?xi32> {
  %sums = tosa.add %x, %y : (tensor<100x1xi32>, tensor<1x200xi32>) -> tensor<*xi32>
  %sizes = tosa.abs %sums : (tensor<*xi32>) -> tensor<?x?xi32>
  return %sizes : tensor<?x?xi32>
}

func.func @turned_and_back(%x: tensor<1x64x56x56xf32>) -> tensor<1x64x56x56xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1x1x1x1xf32>} : () -> tensor<1x1x1x1xf32>
  %turned = tosa.transpose %x {perms = array<i32: 0, 2, 3, 1>} : (tensor<1x64x56x56xf32>) -> tensor<1x56x56x64xf32>
  %relu = tosa.clamp %turned {min_val = 0.0 : f32, max_val = 9.0 : f32} : (tensor<1x56x56x64xf32>) -> tensor<1x56x56x64xf32>
  %relu6 = tosa.clamp %relu {min_val = -1.0 : f32, max_val = 6.0 : f32} : (tensor<1x56x56x64xf32>) -> tensor<1x56x56x64xf32>
  %back = tosa.transpose %relu6 {perms = array<i32: 0, 3, 1, 2>} : (tensor<1x56x56x64xf32>) -> tensor<1x64x56x56xf32>
  %same = tosa.add %back, %zero : (tensor<1x64x56x56xf32>, tensor<1x1x1x1xf32>) -> tensor<1x64x56x56xf32>
  return %same : tensor<1x64x56x56xf32>
}

func.func @constants(%x: tensor<1x100000x3xf32>) -> tensor<1x100000x2xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %none = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %weights = "tosa.const"() {values = dense<[[[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]]> : tensor<1x2x3xf32>} : () -> tensor<1x2x3xf32>
  %spreads = "tosa.const"() {values = dense<[[[3.0, 7.0]]]> : tensor<1x1x2xf32>} : () -> tensor<1x1x2xf32>
  %turned = tosa.transpose %weights {perms = array<i32: 0, 2, 1>} : (tensor<1x2x3xf32>) -> tensor<1x3x2xf32>
  %scales = tosa.reciprocal %spreads : (tensor<1x1x2xf32>) -> tensor<1x1x2xf32>
  %sums = tosa.matmul %x, %turned, %zero, %zero
      : (tensor<1x100000x3xf32>, tensor<1x3x2xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x100000x2xf32>
  %scaled = tosa.mul %sums, %scales, %none : (tensor<1x100000x2xf32>, tensor<1x1x2xf32>, tensor<1xi8>) -> tensor<1x100000x2xf32>
  return %scaled : tensor<1x100000x2xf32>
}

func.func @padded(%x: tensor<1x56x56x8xi8>, %weights: tensor<16x3x3x8xi8>, %bias: tensor<16xi32>) -> tensor<1x56x56x16xi32> {
  %zero = "tosa.const"() {values = dense<-9> : tensor<1xi8>} : () -> tensor<1xi8>
  %margins = tosa.const_shape {values = dense<[0, 0, 1, 1, 1, 1, 0, 0]> : tensor<8xindex>} : () -> !tosa.shape<8>
  %padded = tosa.pad %x, %margins, %zero : (tensor<1x56x56x8xi8>, !tosa.shape<8>, tensor<1xi8>) -> tensor<1x58x58x8xi8>
  %sums = tosa.conv2d %padded, %weights, %bias, %zero, %zero
      {acc_type = i32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x58x58x8xi8>, tensor<16x3x3x8xi8>, tensor<16xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x56x56x16xi32>
  return %sums : tensor<1x56x56x16xi32>
}

func.func @one_tap(%x: tensor<1x56x56x8xf32>, %taps: tensor<1x1x8x2xf32>, %bias: tensor<16xf32>) -> tensor<1x56x56x16xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %sums = tosa.depthwise_conv2d %x, %taps, %bias, %zero, %zero
      {acc_type = f32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}
      : (tensor<1x56x56x8xf32>, tensor<1x1x8x2xf32>, tensor<16xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x56x56x16xf32>
  return %sums : tensor<1x56x56x16xf32>
}

func.func @upsampled(%x: tensor<1x28x28x32xf32>, %weights: tensor<16x3x3x32xf32>, %bias: tensor<16xf32>) -> tensor<1x56x56x16xf32> {
  %zero = "tosa.const"() {values = dense<0.0> : tensor<1xf32>} : () -> tensor<1xf32>
  %sums = tosa.transpose_conv2d %x, %weights, %bias, %zero, %zero
      {acc_type = f32, out_pad = array<i64: 0, -1, 0, -1>, stride = array<i64: 2, 2>}
      : (tensor<1x28x28x32xf32>, tensor<16x3x3x32xf32>, tensor<16xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x56x56x16xf32>
  return %sums : tensor<1x56x56x16xf32>
}

func.func @part(%x: tensor<100x30xi8>, %y: tensor<100x50xi8>) -> tensor<100x20xi8> {
  %start = tosa.const_shape {values = dense<[0, 40]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %size = tosa.const_shape {values = dense<[100, 20]> : tensor<2xindex>} : () -> !tosa.shape<2>
  %both = tosa.concat %x, %y {axis = 1 : i32} : (tensor<100x30xi8>, tensor<100x50xi8>) -> tensor<100x80xi8>
  %part = tosa.slice %both, %start, %size : (tensor<100x80xi8>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<100x20xi8>
  return %part : tensor<100x20xi8>
}
