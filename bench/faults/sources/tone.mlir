// A table beside a path that goes round it, and then a stencil with signed arithmetic, a select and two outputs.
memref.global "private" constant @curve : memref<8xi16> = dense<[-300, 7, 90, -41, 1000, 513, -2, 64]>

func.func @tone(%in: memref<4x8xi16>, %low: memref<3x7xi16>, %high: memref<3x7xi16>) {
  %c7 = arith.constant 7 : i16
  %c8 = arith.constant 8 : i32
  %curve = memref.get_global @curve : memref<8xi16>
  %toned = memref.alloc() : memref<4x8xi16>
  affine.for %y = 0 to 4 {
    affine.for %x = 0 to 8 {
      %pixel = affine.load %in[%y, %x] : memref<4x8xi16>
      %bits = arith.andi %pixel, %c7 : i16
      %entry = arith.index_castui %bits : i16 to index
      %gain = memref.load %curve[%entry] : memref<8xi16>
      %wide_gain = arith.extsi %gain : i16 to i32
      %wide_pixel = arith.extsi %pixel : i16 to i32
      %product = arith.muli %wide_gain, %wide_pixel : i32
      %shifted = arith.shrsi %product, %c8 : i32
      %middle = arith.trunci %shifted : i32 to i16
      affine.store %middle, %toned[%y, %x] : memref<4x8xi16>
    }
  }
  affine.for %y = 0 to 3 {
    affine.for %x = 0 to 7 {
      %above = affine.load %toned[%y, %x + 1] : memref<4x8xi16>
      %left = affine.load %toned[%y + 1, %x] : memref<4x8xi16>
      %here = affine.load %toned[%y + 1, %x + 1] : memref<4x8xi16>
      %rises = arith.cmpi slt, %above, %here : i16
      %step = arith.subi %here, %left : i16
      %first = arith.select %rises, %step, %above : i16
      %mixed = arith.xori %first, %left : i16
      %second = arith.select %rises, %here, %mixed : i16
      affine.store %first, %low[%y, %x] : memref<3x7xi16>
      affine.store %second, %high[%y, %x] : memref<3x7xi16>
    }
  }
  memref.dealloc %toned : memref<4x8xi16>
  return
}
