// Contrast and brightness: 3/2 of each pixel, less 40, clamped to a byte.
func.func @pointwise(%in: memref<64x64xi8>, %out: memref<64x64xi8>) {
  %c0 = arith.constant 0 : i16
  %c1 = arith.constant 1 : i16
  %c3 = arith.constant 3 : i16
  %c40 = arith.constant 40 : i16
  %c255 = arith.constant 255 : i16

  affine.for %y = 0 to 64 {
    affine.for %x = 0 to 64 {
      %byte = affine.load %in[%y, %x] : memref<64x64xi8>
      %pixel = arith.extui %byte : i8 to i16
      %tripled = arith.muli %pixel, %c3 : i16
      %stretched = arith.shrui %tripled, %c1 : i16
      %darkened = arith.subi %stretched, %c40 : i16
      %floored = arith.maxsi %darkened, %c0 : i16
      %clamped = arith.minsi %floored, %c255 : i16
      %result = arith.trunci %clamped : i16 to i8
      affine.store %result, %out[%y, %x] : memref<64x64xi8>
    }
  }
  return
}
