// A stencil chain of two statements. Its window takes one register and a line buffer.
func.func @edges(%in: memref<16x64xi16>, %out: memref<15x63xi16>) {
  %square = memref.alloc() : memref<16x64xi16>
  affine.for %y = 0 to 16 {
    affine.for %x = 0 to 64 {
      %a = affine.load %in[%y, %x] : memref<16x64xi16>
      %b = arith.muli %a, %a : i16
      affine.store %b, %square[%y, %x] : memref<16x64xi16>
    }
  }
  affine.for %y = 0 to 15 {
    affine.for %x = 0 to 63 {
      %above = affine.load %square[%y, %x + 1] : memref<16x64xi16>
      %left = affine.load %square[%y + 1, %x] : memref<16x64xi16>
      %here = affine.load %square[%y + 1, %x + 1] : memref<16x64xi16>
      %step = arith.subi %here, %left : i16
      %edge = arith.xori %step, %above : i16
      affine.store %edge, %out[%y, %x] : memref<15x63xi16>
    }
  }
  return
}
