// Adds each row to the next. The design delays the stream by a memory, whose first row of words the output drops.
func.func @rows(%in: memref<6x32xi16>, %out: memref<5x32xi16>) {
  affine.for %y = 0 to 5 {
    affine.for %x = 0 to 32 {
      %above = affine.load %in[%y, %x] : memref<6x32xi16>
      %below = affine.load %in[%y + 1, %x] : memref<6x32xi16>
      %sum = arith.addi %above, %below : i16
      affine.store %sum, %out[%y, %x] : memref<5x32xi16>
    }
  }
  return
}
