// Two 3 x 3 blurs in a row. The first is left unscaled, so the result is rounded only once.
memref.global "private" constant @binomial : memref<3x3xi16> = dense<[[1, 2, 1], [2, 4, 2], [1, 2, 1]]>

func.func @cascade(%in: memref<64x64xi8>, %out: memref<60x60xi8>) {
  %c0 = arith.constant 0 : i16
  %c8 = arith.constant 8 : i16
  %half = arith.constant 128 : i16
  %weights = memref.get_global @binomial : memref<3x3xi16>
  %first = memref.alloc() : memref<62x62xi16>

  affine.for %y = 0 to 62 {
    affine.for %x = 0 to 62 {
      %sum = affine.for %i = 0 to 3 iter_args(%above = %c0) -> i16 {
        %row = affine.for %j = 0 to 3 iter_args(%partial = %above) -> i16 {
          %byte = affine.load %in[%y + %i, %x + %j] : memref<64x64xi8>
          %pixel = arith.extui %byte : i8 to i16
          %weight = affine.load %weights[%i, %j] : memref<3x3xi16>
          %term = arith.muli %pixel, %weight : i16
          %next = arith.addi %partial, %term : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      affine.store %sum, %first[%y, %x] : memref<62x62xi16>
    }
  }

  affine.for %y = 0 to 60 {
    affine.for %x = 0 to 60 {
      %sum = affine.for %i = 0 to 3 iter_args(%above = %half) -> i16 {
        %row = affine.for %j = 0 to 3 iter_args(%partial = %above) -> i16 {
          %pixel = affine.load %first[%y + %i, %x + %j] : memref<62x62xi16>
          %weight = affine.load %weights[%i, %j] : memref<3x3xi16>
          %term = arith.muli %pixel, %weight : i16
          %next = arith.addi %partial, %term : i16
          affine.yield %next : i16
        }
        affine.yield %row : i16
      }
      %mean = arith.shrui %sum, %c8 : i16
      %result = arith.trunci %mean : i16 to i8
      affine.store %result, %out[%y, %x] : memref<60x60xi8>
    }
  }

  memref.dealloc %first : memref<62x62xi16>
  return
}
