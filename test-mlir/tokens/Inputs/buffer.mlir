func.func @copy(%in: memref<8x8xi16>, %out: memref<8x8xi16>) {
  affine.for %y = 0 to 8 {
    affine.for %x = 0 to 8 {
      %word = affine.load %in[%y, %x] : memref<8x8xi16>
      affine.store %word, %out[%y, %x] : memref<8x8xi16>
    }
  }
  return
}

func.func @transpose(%in: memref<8x8xi16>, %out: memref<8x8xi16>) {
  affine.for %y = 0 to 8 {
    affine.for %x = 0 to 8 {
      %word = affine.load %in[%x, %y] : memref<8x8xi16>
      affine.store %word, %out[%y, %x] : memref<8x8xi16>
    }
  }
  return
}

func.func @odd(%in: memref<8x8xi16>, %out: memref<8x4xi16>) {
  affine.for %y = 0 to 8 {
    affine.for %x = 0 to 4 {
      %word = affine.load %in[%y, 2 * %x + 1] : memref<8x8xi16>
      affine.store %word, %out[%y, %x] : memref<8x4xi16>
    }
  }
  return
}
