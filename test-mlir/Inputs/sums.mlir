// The sum of each row, accumulated in memory.
func.func @sums(%in: memref<4x16xi16>, %out: memref<4xi16>) {
  %zero = arith.constant 0 : i16
  affine.for %y = 0 to 4 {
    affine.store %zero, %out[%y] : memref<4xi16>
    affine.for %x = 0 to 16 {
      %a = affine.load %in[%y, %x] : memref<4x16xi16>
      %partial = affine.load %out[%y] : memref<4xi16>
      %next = arith.addi %partial, %a : i16
      affine.store %next, %out[%y] : memref<4xi16>
    }
  }
  return
}
