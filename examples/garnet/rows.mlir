// Each pixel, plus three times the one below it.
func.func @rows(%in: memref<6x16xi16>, %out: memref<5x16xi16>) {
  %three = arith.constant 3 : i16
  affine.for %y = 0 to 5 {
    affine.for %x = 0 to 16 {
      %upper = affine.load %in[%y, %x] : memref<6x16xi16>
      %lower = affine.load %in[%y + 1, %x] : memref<6x16xi16>
      %tripled = arith.muli %lower, %three : i16
      %sum = arith.addi %upper, %tripled : i16
      affine.store %sum, %out[%y, %x] : memref<5x16xi16>
    }
  }
  return
}
