// Unsharp masking of a colour image, as Halide-to-Hardware has it in 16 bits.
memref.global "private" constant @weights : memref<7x7xi16> = dense<[
  [0, 1, 2, 2, 2, 1, 0], [1, 3, 6, 7, 6, 3, 1], [2, 6, 12, 15, 12, 6, 2], [2, 7, 15, 18, 15, 7, 2],
  [2, 6, 12, 15, 12, 6, 2], [1, 3, 6, 7, 6, 3, 1], [0, 1, 2, 2, 2, 1, 0]]>

func.func @unsharp(%in: memref<256x68x3xi16>, %out: memref<250x62x3xi16>) {
  %zero = arith.constant 0 : i16
  %one = arith.constant 1 : i16
  %eight = arith.constant 8 : i16
  %eight32 = arith.constant 8 : i32
  %c29 = arith.constant 29 : i16
  %c77 = arith.constant 77 : i16
  %c150 = arith.constant 150 : i16
  %c255 = arith.constant 255 : i16
  %c256 = arith.constant 256 : i16
  %weights = memref.get_global @weights : memref<7x7xi16>
  %gray = memref.alloc() : memref<256x68xi16>
  affine.for %y = 0 to 256 {
    affine.for %x = 0 to 68 {
      %red = affine.load %in[%y, %x, 0] : memref<256x68x3xi16>
      %green = affine.load %in[%y, %x, 1] : memref<256x68x3xi16>
      %blue = affine.load %in[%y, %x, 2] : memref<256x68x3xi16>
      %r = arith.muli %red, %c77 : i16
      %g = arith.muli %green, %c150 : i16
      %b = arith.muli %blue, %c29 : i16
      %rg = arith.addi %r, %g : i16
      %sum = arith.addi %rg, %b : i16
      %level = arith.shrui %sum, %eight : i16
      affine.store %level, %gray[%y, %x] : memref<256x68xi16>
    }
  }
  affine.for %y = 0 to 250 {
    affine.for %x = 0 to 62 {
      %total = affine.for %i = 0 to 7 iter_args(%above = %zero) -> i16 {
        %row = affine.for %j = 0 to 7 iter_args(%partial = %above) -> i16 {
          %level = affine.load %gray[%y + %i, %x + %j] : memref<256x68xi16>
          %weight = affine.load %weights[%i, %j] : memref<7x7xi16>
          %term = arith.muli %level, %weight : i16
          %next = arith.addi %partial, %term : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      %blur = arith.shrui %total, %eight : i16
      %centre = affine.load %gray[%y + 3, %x + 3] : memref<256x68xi16>
      %twice = arith.addi %centre, %centre : i16
      %sharp = arith.subi %twice, %blur : i16
      %low = arith.minsi %sharp, %c255 : i16
      %clamped = arith.maxsi %low, %zero : i16
      %divisor = arith.maxui %centre, %one : i16
      %reciprocal = arith.divui %c256, %divisor : i16
      %ratio = arith.muli %clamped, %reciprocal : i16
      %factor = arith.extsi %ratio : i16 to i32
      %c0 = affine.load %in[%y + 3, %x + 3, 0] : memref<256x68x3xi16>
      %wide0 = arith.extsi %c0 : i16 to i32
      %product0 = arith.muli %wide0, %factor : i32
      %middle0 = arith.shrsi %product0, %eight32 : i32
      %result0 = arith.trunci %middle0 : i32 to i16
      affine.store %result0, %out[%y, %x, 0] : memref<250x62x3xi16>
      %c1 = affine.load %in[%y + 3, %x + 3, 1] : memref<256x68x3xi16>
      %wide1 = arith.extsi %c1 : i16 to i32
      %product1 = arith.muli %wide1, %factor : i32
      %middle1 = arith.shrsi %product1, %eight32 : i32
      %result1 = arith.trunci %middle1 : i32 to i16
      affine.store %result1, %out[%y, %x, 1] : memref<250x62x3xi16>
      %c2 = affine.load %in[%y + 3, %x + 3, 2] : memref<256x68x3xi16>
      %wide2 = arith.extsi %c2 : i16 to i32
      %product2 = arith.muli %wide2, %factor : i32
      %middle2 = arith.shrsi %product2, %eight32 : i32
      %result2 = arith.trunci %middle2 : i32 to i16
      affine.store %result2, %out[%y, %x, 2] : memref<250x62x3xi16>
    }
  }
  return
}
