// Adds to each sample the one two places on. The design delays the stream by two FIFOs that each start with a word.
func.func @echo(%in: memref<16xi16>, %out: memref<14xi16>) {
  affine.for %i = 0 to 14 {
    %first = affine.load %in[%i] : memref<16xi16>
    %third = affine.load %in[%i + 2] : memref<16xi16>
    %sum = arith.addi %first, %third : i16
    affine.store %sum, %out[%i] : memref<14xi16>
  }
  return
}
