// A window of 3 x 3 whose subscripts are clamped to the picture.
func.func @clamped(%in: memref<10x36xi16>, %out: memref<10x36xi16>) {
  %c0 = arith.constant 0 : index
  %last_row = arith.constant 9 : index
  %last_column = arith.constant 35 : index
  %zero = arith.constant 0 : i16
  affine.for %y = 0 to 10 {
    affine.for %x = 0 to 36 {
      %sum = affine.for %dy = -1 to 2 iter_args(%rows = %zero) -> i16 {
        %row_sum = affine.for %dx = -1 to 2 iter_args(%partial = %rows) -> i16 {
          %any_row = arith.addi %y, %dy : index
          %low_row = arith.minsi %any_row, %last_row : index
          %row = arith.maxsi %low_row, %c0 : index
          %any_column = arith.addi %x, %dx : index
          %low_column = arith.minsi %any_column, %last_column : index
          %column = arith.maxsi %low_column, %c0 : index
          %pixel = memref.load %in[%row, %column] : memref<10x36xi16>
          %next = arith.addi %partial, %pixel : i16
          affine.yield %next : i16
        }
        affine.yield %row_sum : i16
      }
      affine.store %sum, %out[%y, %x] : memref<10x36xi16>
    }
  }
  return
}
