// Each row of squares is read backwards, so its words wait for different times in an addressed memory.
func.func @mirror(%in: memref<8x40xi16>, %out: memref<8x40xi16>) {
  %square = memref.alloc() : memref<8x40xi16>
  affine.for %y = 0 to 8 {
    affine.for %x = 0 to 40 {
      %a = affine.load %in[%y, %x] : memref<8x40xi16>
      %b = arith.muli %a, %a : i16
      affine.store %b, %square[%y, %x] : memref<8x40xi16>
    }
  }
  affine.for %y = 0 to 8 {
    affine.for %x = 0 to 40 {
      %a = affine.load %square[%y, 39 - %x] : memref<8x40xi16>
      affine.store %a, %out[%y, %x] : memref<8x40xi16>
    }
  }
  return
}
