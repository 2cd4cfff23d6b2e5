// A histogram of the bright pixels, whose bins come from a table that the host loads.
func.func @tally(%in: memref<24xi8>, %bins: memref<16xi8>, %counts: memref<8xi16>) {
  %zero = arith.constant 0 : i16
  %one = arith.constant 1 : i16
  %seven = arith.constant 7 : i8
  %fifteen = arith.constant 15 : i8
  %dim = arith.constant 20 : i8
  affine.for %bin = 0 to 8 {
    affine.store %zero, %counts[%bin] : memref<8xi16>
  }
  affine.for %i = 0 to 24 {
    %pixel = affine.load %in[%i] : memref<24xi8>
    %level = arith.andi %pixel, %fifteen : i8
    %entry = arith.index_castui %level : i8 to index
    %listed = memref.load %bins[%entry] : memref<16xi8>
    %masked = arith.andi %listed, %seven : i8
    %bin = arith.index_castui %masked : i8 to index
    %is_bright = arith.cmpi ugt, %pixel, %dim : i8
    scf.if %is_bright {
      %count = memref.load %counts[%bin] : memref<8xi16>
      %more = arith.addi %count, %one : i16
      memref.store %more, %counts[%bin] : memref<8xi16>
    }
  }
  return
}
