memref.global "private" constant @primes : memref<8xi16> = dense<[2, 3, 5, 7, 11, 13, 17, 19]>

func.func @table(%in: memref<8xi3>, %out: memref<8xi16>) {
  %primes = memref.get_global @primes : memref<8xi16>
  affine.for %x = 0 to 8 {
    %a = affine.load %in[%x] : memref<8xi3>
    %at = arith.index_castui %a : i3 to index
    %prime = memref.load %primes[%at] : memref<8xi16>
    affine.store %prime, %out[%x] : memref<8xi16>
  }
  return
}
