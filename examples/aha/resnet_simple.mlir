// A convolution with weights that are an input, and a ReLU.
func.func @resnet_simple(%in: memref<30x30xi16>, %weights: memref<3x3xi16>, %out: memref<28x28xi16>) {
  %zero = arith.constant 0 : i16
  affine.for %y = 0 to 28 {
    affine.for %x = 0 to 28 {
      %sum = affine.for %dy = 0 to 3 iter_args(%above = %zero) -> i16 {
        %row = affine.for %dx = 0 to 3 iter_args(%left = %above) -> i16 {
          %pixel = affine.load %in[%y + %dy, %x + %dx] : memref<30x30xi16>
          %weight = affine.load %weights[%dy, %dx] : memref<3x3xi16>
          %product = arith.muli %pixel, %weight : i16
          %next = arith.addi %left, %product : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      %rectified = arith.maxsi %sum, %zero : i16
      affine.store %rectified, %out[%y, %x] : memref<28x28xi16>
    }
  }
  return
}
