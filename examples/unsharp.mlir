// Unsharp masking: where a pixel stands out from a separable 5 x 5 blur, add 3/2 of the difference to it.
memref.global "private" constant @binomial : memref<5xi16> = dense<[1, 4, 6, 4, 1]>

func.func @unsharp(%in: memref<64x64xi8>, %out: memref<60x60xi8>) {
  %c0 = arith.constant 0 : i16
  %c1 = arith.constant 1 : i16
  %c3 = arith.constant 3 : i16
  %c8 = arith.constant 8 : i16
  %c255 = arith.constant 255 : i16
  %half = arith.constant 128 : i16
  %noise = arith.constant 4 : i16
  %weights = memref.get_global @binomial : memref<5xi16>
  %across = memref.alloc() : memref<64x60xi16>
  %blurred = memref.alloc() : memref<60x60xi16>

  // Blur along the rows.
  affine.for %y = 0 to 64 {
    affine.for %x = 0 to 60 {
      %sum = affine.for %j = 0 to 5 iter_args(%partial = %c0) -> i16 {
        %byte = affine.load %in[%y, %x + %j] : memref<64x64xi8>
        %pixel = arith.extui %byte : i8 to i16
        %weight = affine.load %weights[%j] : memref<5xi16>
        %term = arith.muli %pixel, %weight : i16
        %next = arith.addi %partial, %term : i16
        affine.yield %next : i16
      }
      affine.store %sum, %across[%y, %x] : memref<64x60xi16>
    }
  }

  // Blur down the columns.
  affine.for %y = 0 to 60 {
    affine.for %x = 0 to 60 {
      %sum = affine.for %i = 0 to 5 iter_args(%partial = %half) -> i16 {
        %pixel = affine.load %across[%y + %i, %x] : memref<64x60xi16>
        %weight = affine.load %weights[%i] : memref<5xi16>
        %term = arith.muli %pixel, %weight : i16
        %next = arith.addi %partial, %term : i16
        affine.yield %next : i16
      }
      %mean = arith.shrui %sum, %c8 : i16
      affine.store %mean, %blurred[%y, %x] : memref<60x60xi16>
    }
  }

  // Sharpen. This reads the input a second time, two rows after the blur first did.
  affine.for %y = 0 to 60 {
    affine.for %x = 0 to 60 {
      %byte = affine.load %in[%y + 2, %x + 2] : memref<64x64xi8>
      %pixel = arith.extui %byte : i8 to i16
      %mean = affine.load %blurred[%y, %x] : memref<60x60xi16>
      %detail = arith.subi %pixel, %mean : i16
      %size = math.absi %detail : i16
      %stands_out = arith.cmpi sgt, %size, %noise : i16
      %tripled = arith.muli %detail, %c3 : i16
      %boost = arith.shrsi %tripled, %c1 : i16
      %sharp = arith.addi %pixel, %boost : i16
      %floored = arith.maxsi %sharp, %c0 : i16
      %clamped = arith.minsi %floored, %c255 : i16
      %chosen = arith.select %stands_out, %clamped, %pixel : i16
      %result = arith.trunci %chosen : i16 to i8
      affine.store %result, %out[%y, %x] : memref<60x60xi8>
    }
  }

  memref.dealloc %across : memref<64x60xi16>
  memref.dealloc %blurred : memref<60x60xi16>
  return
}
