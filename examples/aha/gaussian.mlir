// A 3 x 3 blur.
memref.global "private" constant @weights : memref<3x3xi16> = dense<[[24, 30, 24], [30, 37, 30], [24, 30, 24]]>

func.func @gaussian(%in: memref<64x64xi16>, %out: memref<62x62xi16>) {
  %eight = arith.constant 8 : i16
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
      %blur = arith.shrui %sum, %eight : i16
      affine.store %blur, %out[%y, %x] : memref<62x62xi16>
    }
  }
  return
}
