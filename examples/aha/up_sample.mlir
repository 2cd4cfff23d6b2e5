// Each pixel becomes four.
func.func @up_sample(%in: memref<64x64xi16>, %out: memref<128x128xi16>) {
  affine.for %y = 0 to 128 {
    affine.for %x = 0 to 128 {
      %pixel = affine.load %in[%y floordiv 2, %x floordiv 2] : memref<64x64xi16>
      affine.store %pixel, %out[%y, %x] : memref<128x128xi16>
    }
  }
  return
}
