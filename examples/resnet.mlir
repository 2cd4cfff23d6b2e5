// A ResNet layer: a 3 x 3 convolution from 8 channels to 8, with bias and ReLU. The input comes padded.
// Activations are [row, column, channel], and weights [row, column, input channel, output channel].
func.func @resnet(%in: memref<18x18x8xi16>, %weights: memref<3x3x8x8xi16>, %biases: memref<8xi16>,
                  %out: memref<16x16x8xi16>) {
  %zero = arith.constant 0 : i16

  affine.for %y = 0 to 16 {
    affine.for %x = 0 to 16 {
      affine.for %filter = 0 to 8 {
        %bias = affine.load %biases[%filter] : memref<8xi16>
        %sum = affine.for %i = 0 to 3 iter_args(%above = %bias) -> i16 {
          %row = affine.for %j = 0 to 3 iter_args(%before = %above) -> i16 {
            %tap = affine.for %channel = 0 to 8 iter_args(%partial = %before) -> i16 {
              %value = affine.load %in[%y + %i, %x + %j, %channel] : memref<18x18x8xi16>
              %weight = affine.load %weights[%i, %j, %channel, %filter] : memref<3x3x8x8xi16>
              %term = arith.muli %value, %weight : i16
              %next = arith.addi %partial, %term : i16
              affine.yield %next : i16
            }
            affine.yield %tap : i16
          }
          affine.yield %row : i16
        }
        %rectified = arith.maxsi %sum, %zero : i16
        affine.store %rectified, %out[%y, %x, %filter] : memref<16x16x8xi16>
      }
    }
  }
  return
}
