// A product that the loops repeat, a sum that is written twice, and a load of what was just stored.
func.func @redundant(%in: memref<64x64xi16>, %out: memref<64x64xi16>, %gain: i16, %scale: i16) {
  affine.for %y = 0 to 64 {
    affine.for %x = 0 to 64 {
      %factor = arith.muli %gain, %scale : i16
      %pixel = affine.load %in[%y, %x] : memref<64x64xi16>
      %first = arith.addi %pixel, %factor : i16
      %second = arith.addi %pixel, %factor : i16
      affine.store %first, %out[%y, %x] : memref<64x64xi16>
      %stored = affine.load %out[%y, %x] : memref<64x64xi16>
      %square = arith.muli %stored, %second : i16
      affine.store %square, %out[%y, %x] : memref<64x64xi16>
    }
  }
  return
}
