// Each pixel less the one above it. A row is longer than a register file.
func.func @slope(%in: memref<3x40xi16>, %out: memref<2x40xi16>) {
  affine.for %y = 0 to 2 {
    affine.for %x = 0 to 40 {
      %above = affine.load %in[%y, %x] : memref<3x40xi16>
      %below = affine.load %in[%y + 1, %x] : memref<3x40xi16>
      %slope = arith.subi %below, %above : i16
      affine.store %slope, %out[%y, %x] : memref<2x40xi16>
    }
  }
  return
}
