// It needs a product, a difference and a memory tile.
func.func @stencil(%in: memref<4x48xi16>, %out: memref<3x48xi16>) {
  %five = arith.constant 5 : i16
  affine.for %y = 0 to 3 {
    affine.for %x = 0 to 48 {
      %above = affine.load %in[%y, %x] : memref<4x48xi16>
      %below = affine.load %in[%y + 1, %x] : memref<4x48xi16>
      %scaled = arith.muli %above, %five : i16
      %mixed = arith.xori %scaled, %above : i16
      %result = arith.subi %mixed, %below : i16
      affine.store %result, %out[%y, %x] : memref<3x48xi16>
    }
  }
  return
}
