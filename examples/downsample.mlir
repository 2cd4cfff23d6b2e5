// One level of a Gaussian pyramid: a 3 x 3 blur, taken at every second row and column.
memref.global "private" constant @binomial : memref<3x3xi16> = dense<[[1, 2, 1], [2, 4, 2], [1, 2, 1]]>

func.func @downsample(%in: memref<64x64xi8>, %out: memref<31x31xi8>) {
  %c4 = arith.constant 4 : i16
  %half = arith.constant 8 : i16
  %weights = memref.get_global @binomial : memref<3x3xi16>

  affine.for %y = 0 to 31 {
    affine.for %x = 0 to 31 {
      %sum = affine.for %i = 0 to 3 iter_args(%above = %half) -> i16 {
        %row = affine.for %j = 0 to 3 iter_args(%partial = %above) -> i16 {
          %byte = affine.load %in[%y * 2 + %i, %x * 2 + %j] : memref<64x64xi8>
          %pixel = arith.extui %byte : i8 to i16
          %weight = affine.load %weights[%i, %j] : memref<3x3xi16>
          %term = arith.muli %pixel, %weight : i16
          %next = arith.addi %partial, %term : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      %mean = arith.shrui %sum, %c4 : i16
      %result = arith.trunci %mean : i16 to i8
      affine.store %result, %out[%y, %x] : memref<31x31xi8>
    }
  }
  return
}
