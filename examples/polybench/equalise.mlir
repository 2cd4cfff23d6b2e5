// A histogram, its running sum, and a look-up in that: subscripts that depend on the data.
func.func @equalise(%in: memref<1080x1920xi8>, %out: memref<1080x1920xi32>) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %pixels = arith.constant 8100 : i32
  %counts = memref.alloca() : memref<256xi32>
  affine.for %level = 0 to 256 {
    affine.store %zero, %counts[%level] : memref<256xi32>
  }
  affine.for %y = 0 to 1080 {
    affine.for %x = 0 to 1920 {
      %pixel = affine.load %in[%y, %x] : memref<1080x1920xi8>
      %level = arith.index_castui %pixel : i8 to index
      %count = memref.load %counts[%level] : memref<256xi32>
      %more = arith.addi %count, %one : i32
      memref.store %more, %counts[%level] : memref<256xi32>
    }
  }
  affine.for %level = 1 to 256 {
    %below = affine.load %counts[%level - 1] : memref<256xi32>
    %own = affine.load %counts[%level] : memref<256xi32>
    %sum = arith.addi %below, %own : i32
    affine.store %sum, %counts[%level] : memref<256xi32>
  }
  affine.for %y = 0 to 1080 {
    affine.for %x = 0 to 1920 {
      %pixel = affine.load %in[%y, %x] : memref<1080x1920xi8>
      %level = arith.index_castui %pixel : i8 to index
      %rank = memref.load %counts[%level] : memref<256xi32>
      %scaled = arith.ceildivsi %rank, %pixels : i32
      affine.store %scaled, %out[%y, %x] : memref<1080x1920xi32>
    }
  }
  return
}
