func.func @rows(%in: memref<6x16xi16>, %out: memref<5x16xi16>) {
  affine.for %y = 0 to 5 {
    affine.for %x = 0 to 16 {
      %above = affine.load %in[%y, %x] : memref<6x16xi16>
      %below = affine.load %in[%y + 1, %x] : memref<6x16xi16>
      %sum = arith.addi %above, %below : i16
      affine.store %sum, %out[%y, %x] : memref<5x16xi16>
    }
  }
  return
}
