// Doubles the width and the height: each pixel becomes a 2 x 2 block.
func.func @upsample(%in: memref<64x64xi8>, %out: memref<128x128xi8>) {
  affine.for %y = 0 to 128 {
    affine.for %x = 0 to 128 {
      %pixel = affine.load %in[%y floordiv 2, %x floordiv 2] : memref<64x64xi8>
      affine.store %pixel, %out[%y, %x] : memref<128x128xi8>
    }
  }
  return
}
