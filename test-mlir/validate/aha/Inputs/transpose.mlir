func.func @transpose(%in: memref<4x4xi16>, %out: memref<4x4xi16>) {
  affine.for %y = 0 to 4 {
    affine.for %x = 0 to 4 {
      %v = affine.load %in[%x, %y] : memref<4x4xi16>
      %row = arith.index_cast %y : index to i16
      %sum = arith.addi %v, %row : i16
      affine.store %sum, %out[%y, %x] : memref<4x4xi16>
    }
  }
  return
}
