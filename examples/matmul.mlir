// c = a b, modulo 2^16. The sums accumulate in memory.
func.func @matmul(%a: memref<32x32xi16>, %b: memref<32x32xi16>, %c: memref<32x32xi16>) {
  %zero = arith.constant 0 : i16

  affine.for %i = 0 to 32 {
    affine.for %j = 0 to 32 {
      affine.store %zero, %c[%i, %j] : memref<32x32xi16>
      affine.for %k = 0 to 32 {
        %left = affine.load %a[%i, %k] : memref<32x32xi16>
        %right = affine.load %b[%k, %j] : memref<32x32xi16>
        %partial = affine.load %c[%i, %j] : memref<32x32xi16>
        %term = arith.muli %left, %right : i16
        %next = arith.addi %partial, %term : i16
        affine.store %next, %c[%i, %j] : memref<32x32xi16>
      }
    }
  }
  return
}
