// A 3 x 3 convolution of stride 2, from 32 channels to 128.
func.func @resnet_output_stationary(%in: memref<29x29x32xi16>, %weights: memref<3x3x32x128xi16>,
                                    %out: memref<14x14x128xi16>) {
  %zero = arith.constant 0 : i16
  affine.for %y = 0 to 14 {
    affine.for %x = 0 to 14 {
      affine.for %k = 0 to 128 {
        affine.store %zero, %out[%y, %x, %k] : memref<14x14x128xi16>
        affine.for %dy = 0 to 3 {
          affine.for %dx = 0 to 3 {
            affine.for %c = 0 to 32 {
              %pixel = affine.load %in[%y * 2 + %dy, %x * 2 + %dx, %c] : memref<29x29x32xi16>
              %weight = affine.load %weights[%dy, %dx, %c, %k] : memref<3x3x32x128xi16>
              %sum = affine.load %out[%y, %x, %k] : memref<14x14x128xi16>
              %product = arith.muli %pixel, %weight : i16
              %next = arith.addi %sum, %product : i16
              affine.store %next, %out[%y, %x, %k] : memref<14x14x128xi16>
            }
          }
        }
      }
    }
  }
  return
}
