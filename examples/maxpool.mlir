// Max-pooling of signed activations: the largest of each 2 x 2 block.
func.func @maxpool(%in: memref<64x64xi16>, %out: memref<32x32xi16>) {
  %lowest = arith.constant -32768 : i16

  affine.for %y = 0 to 32 {
    affine.for %x = 0 to 32 {
      %result = affine.for %i = 0 to 2 iter_args(%above = %lowest) -> i16 {
        %row = affine.for %j = 0 to 2 iter_args(%largest = %above) -> i16 {
          %value = affine.load %in[%y * 2 + %i, %x * 2 + %j] : memref<64x64xi16>
          %next = arith.maxsi %largest, %value : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      affine.store %result, %out[%y, %x] : memref<32x32xi16>
    }
  }
  return
}
