// A 3 x 3 Gaussian blur of 32-bit pixels, with a sigma of 1. The weights add up to 2^16, so an image of 16 bits
// gives a result in Q16.16.
memref.global "private" constant @weights : memref<3x3xi32> =
  dense<[[4923, 8116, 4923], [8116, 13380, 8116], [4923, 8116, 4923]]>

func.func @blur32(%in: memref<64x64xi32>, %out: memref<62x62xi32>) {
  %zero = arith.constant 0 : i32
  %weights = memref.get_global @weights : memref<3x3xi32>

  affine.for %y = 0 to 62 {
    affine.for %x = 0 to 62 {
      %sum = affine.for %i = 0 to 3 iter_args(%above = %zero) -> i32 {
        %row = affine.for %j = 0 to 3 iter_args(%partial = %above) -> i32 {
          %pixel = affine.load %in[%y + %i, %x + %j] : memref<64x64xi32>
          %weight = affine.load %weights[%i, %j] : memref<3x3xi32>
          %term = arith.muli %pixel, %weight : i32
          %next = arith.addi %partial, %term : i32
          affine.yield %next : i32
        }
        affine.yield %row : i32
      }
      affine.store %sum, %out[%y, %x] : memref<62x62xi32>
    }
  }
  return
}
