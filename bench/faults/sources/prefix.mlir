// A running sum, which no other loop can hide, under a triangular bound.
func.func @prefix(%in: memref<12x12xi16>, %out: memref<12x12xi16>) {
  %total = memref.alloca() : memref<i16>
  %zero = arith.constant 0 : i16
  %three = arith.constant 3 : i16
  affine.store %zero, %total[] : memref<i16>
  affine.for %i = 0 to 12 {
    affine.for %j = 0 to affine_map<(i) -> (i + 1)>(%i) {
      %x = affine.load %in[%i, %j] : memref<12x12xi16>
      %before = affine.load %total[] : memref<i16>
      %scaled = arith.muli %before, %three : i16
      %after = arith.addi %scaled, %x : i16
      affine.store %after, %total[] : memref<i16>
      affine.store %after, %out[%i, %j] : memref<12x12xi16>
    }
  }
  return
}
