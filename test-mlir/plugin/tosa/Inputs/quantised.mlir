// Layers of a network in 8 bits.
func.func @layer(%x: tensor<1x224x224x3xi8>, %weights: tensor<4x3x3x3xi8>, %bias: tensor<4xi32>) -> tensor<1x112x112x4xi8> {
  %low = "tosa.const"() {values = dense<-128> : tensor<1xi8>} : () -> tensor<1xi8>
  %three = "tosa.const"() {values = dense<3> : tensor<1xi8>} : () -> tensor<1xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi32>} : () -> tensor<1xi32>
  %multipliers = "tosa.const"() {values = dense<[1374389535, 1073741824, 1999999999, 1234567890]> : tensor<4xi32>} : () -> tensor<4xi32>
  %shifts = "tosa.const"() {values = dense<[38, 39, 40, 37]> : tensor<4xi8>} : () -> tensor<4xi8>
  %sums = tosa.conv2d %x, %weights, %bias, %low, %three
      {acc_type = i32, pad = array<i64: 0, 1, 0, 1>, stride = array<i64: 2, 2>, dilation = array<i64: 1, 1>}
      : (tensor<1x224x224x3xi8>, tensor<4x3x3x3xi8>, tensor<4xi32>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x112x112x4xi32>
  %bytes = tosa.rescale %sums, %multipliers, %shifts, %zero, %three
      {scale32 = true, rounding_mode = DOUBLE_ROUND, per_channel = true, input_unsigned = false, output_unsigned = false}
      : (tensor<1x112x112x4xi32>, tensor<4xi32>, tensor<4xi8>, tensor<1xi32>, tensor<1xi8>) -> tensor<1x112x112x4xi8>
  %relu = tosa.clamp %bytes {min_val = 3 : i8, max_val = 127 : i8} : (tensor<1x112x112x4xi8>) -> tensor<1x112x112x4xi8>
  return %relu : tensor<1x112x112x4xi8>
}

func.func @pools(%x: tensor<1x112x112x64xi8>) -> tensor<1x56x56x64xi8> {
  %before = "tosa.const"() {values = dense<-5> : tensor<1xi8>} : () -> tensor<1xi8>
  %after = "tosa.const"() {values = dense<7> : tensor<1xi8>} : () -> tensor<1xi8>
  %maxima = tosa.max_pool2d %x {kernel = array<i64: 3, 3>, pad = array<i64: 0, 1, 0, 1>, stride = array<i64: 2, 2>}
      : (tensor<1x112x112x64xi8>) -> tensor<1x56x56x64xi8>
  %means = tosa.avg_pool2d %maxima, %before, %after
      {acc_type = i32, kernel = array<i64: 3, 3>, pad = array<i64: 1, 1, 1, 1>, stride = array<i64: 1, 1>}
      : (tensor<1x56x56x64xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<1x56x56x64xi8>
  return %means : tensor<1x56x56x64xi8>
}

func.func @pixels(%x: tensor<224x224xui8>, %table: tensor<256xi8>) -> tensor<224xi32> {
  %multiplier = "tosa.const"() {values = dense<1073741824> : tensor<1xi32>} : () -> tensor<1xi32>
  %shift = "tosa.const"() {values = dense<30> : tensor<1xi8>} : () -> tensor<1xi8>
  %middle = "tosa.const"() {values = dense<-128> : tensor<1xi8>} : () -> tensor<1xi8>
  %zero = "tosa.const"() {values = dense<0> : tensor<1xi8>} : () -> tensor<1xi8>
  %signed = tosa.rescale %x, %multiplier, %shift, %middle, %zero
      {scale32 = true, rounding_mode = SINGLE_ROUND, per_channel = false, input_unsigned = true, output_unsigned = false}
      : (tensor<224x224xui8>, tensor<1xi32>, tensor<1xi8>, tensor<1xi8>, tensor<1xi8>) -> tensor<224x224xi8>
  %mapped = tosa.table %signed, %table : (tensor<224x224xi8>, tensor<256xi8>) -> tensor<224x224xi8>
  %best = tosa.argmax %mapped {axis = 1 : i32} : (tensor<224x224xi8>) -> tensor<224xi32>
  return %best : tensor<224xi32>
}
