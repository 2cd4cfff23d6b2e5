// The kernels of five ready-valid designs. A check takes the function that has the name of its design.
func.func @two_input_add(%in0: memref<4096xi16>, %in1: memref<4096xi16>, %out: memref<4096xi16>) {
  affine.for %i = 0 to 4096 {
    %x0 = affine.load %in0[%i] : memref<4096xi16>
    %x1 = affine.load %in1[%i] : memref<4096xi16>
    %result = arith.addi %x0, %x1 : i16
    affine.store %result, %out[%i] : memref<4096xi16>
  }
  return
}

// The brightness of green, blue and red.
func.func @gray(%in0: memref<64xi16>, %in1: memref<64xi16>, %in2: memref<64xi16>, %out: memref<64xi16>) {
  affine.for %i = 0 to 64 {
    %x0 = affine.load %in0[%i] : memref<64xi16>
    %x1 = affine.load %in1[%i] : memref<64xi16>
    %x2 = affine.load %in2[%i] : memref<64xi16>
    %c150 = arith.constant 150 : i16
    %c29 = arith.constant 29 : i16
    %c77 = arith.constant 77 : i16
    %c8 = arith.constant 8 : i16
    %g = arith.muli %x0, %c150 : i16
    %b = arith.muli %x1, %c29 : i16
    %r = arith.muli %x2, %c77 : i16
    %gb = arith.addi %g, %b : i16
    %sum = arith.addi %gb, %r : i16
    %result = arith.shrui %sum, %c8 : i16
    affine.store %result, %out[%i] : memref<64xi16>
  }
  return
}

// Twice a pixel less its blur, clamped.
func.func @sharpen(%in0: memref<64xi16>, %in1: memref<64xi16>, %out: memref<64xi16>) {
  affine.for %i = 0 to 64 {
    %x0 = affine.load %in0[%i] : memref<64xi16>
    %x1 = affine.load %in1[%i] : memref<64xi16>
    %c0 = arith.constant 0 : i16
    %c8 = arith.constant 8 : i16
    %c255 = arith.constant 255 : i16
    %blur = arith.shrui %x0, %c8 : i16
    %twice = arith.addi %x1, %x1 : i16
    %sharp = arith.subi %twice, %blur : i16
    %low = arith.minsi %sharp, %c255 : i16
    %result = arith.maxsi %low, %c0 : i16
    affine.store %result, %out[%i] : memref<64xi16>
  }
  return
}

// Harris's corner response.
func.func @cim(%in0: memref<64xi16>, %in1: memref<64xi16>, %in2: memref<64xi16>, %out: memref<64xi16>) {
  affine.for %i = 0 to 64 {
    %x0 = affine.load %in0[%i] : memref<64xi16>
    %x1 = affine.load %in1[%i] : memref<64xi16>
    %x2 = affine.load %in2[%i] : memref<64xi16>
    %c4 = arith.constant 4 : i16
    %c6 = arith.constant 6 : i16
    %xx = arith.shrsi %x0, %c6 : i16
    %xy = arith.shrsi %x1, %c6 : i16
    %yy = arith.shrsi %x2, %c6 : i16
    %main = arith.muli %xx, %yy : i16
    %cross = arith.muli %xy, %xy : i16
    %det = arith.subi %main, %cross : i16
    %trace = arith.addi %xx, %yy : i16
    %square = arith.muli %trace, %trace : i16
    %part = arith.shrsi %square, %c4 : i16
    %result = arith.subi %det, %part : i16
    affine.store %result, %out[%i] : memref<64xi16>
  }
  return
}

// A pixel, but no brighter than its brightest neighbour.
func.func @denoise(%in0: memref<64xi16>, %in1: memref<64xi16>, %in2: memref<64xi16>, %in3: memref<64xi16>, %in4: memref<64xi16>, %out: memref<64xi16>) {
  affine.for %i = 0 to 64 {
    %x0 = affine.load %in0[%i] : memref<64xi16>
    %x1 = affine.load %in1[%i] : memref<64xi16>
    %x2 = affine.load %in2[%i] : memref<64xi16>
    %x3 = affine.load %in3[%i] : memref<64xi16>
    %x4 = affine.load %in4[%i] : memref<64xi16>
    %one = arith.maxui %x1, %x2 : i16
    %other = arith.maxui %x3, %x4 : i16
    %most = arith.maxui %one, %other : i16
    %result = arith.minui %x0, %most : i16
    affine.store %result, %out[%i] : memref<64xi16>
  }
  return
}
