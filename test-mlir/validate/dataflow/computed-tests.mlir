// The PEs compute a test on a quotient that the validator knows under another spelling.
// RUN: cgra-opt %s --cgra-dataflow --validate-each
func.func @fa(%o: memref<8x8xi16>) {
  affine.for %x = 0 to 9 {
    %v = affine.load %o[(%x * 2) mod 3 + 3, %x floordiv 2 + 2] : memref<8x8xi16>
    affine.store %v, %o[%x mod 3 + 2, %x mod 3 + 4] : memref<8x8xi16>
  }
  return
}
