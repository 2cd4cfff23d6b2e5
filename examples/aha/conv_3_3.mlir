// A 3 x 3 convolution.
memref.global "private" constant @weights : memref<3x3xi16> = dense<[[11, 14, 17], [12, 0, 18], [13, 16, 19]]>

func.func @conv_3_3(%in: memref<64x64xi16>, %out: memref<62x62xi16>) {
  %zero = arith.constant 0 : i16
  %weights = memref.get_global @weights : memref<3x3xi16>
  affine.for %y = 0 to 62 {
    affine.for %x = 0 to 62 {
      %sum = affine.for %dy = 0 to 3 iter_args(%above = %zero) -> i16 {
        %row = affine.for %dx = 0 to 3 iter_args(%left = %above) -> i16 {
          %pixel = affine.load %in[%y + %dy, %x + %dx] : memref<64x64xi16>
          %weight = affine.load %weights[%dy, %dx] : memref<3x3xi16>
          %product = arith.muli %pixel, %weight : i16
          %next = arith.addi %left, %product : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      affine.store %sum, %out[%y, %x] : memref<62x62xi16>
    }
  }
  return
}
