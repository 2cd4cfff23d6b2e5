// Sums of products that take two words, in lanes.
// compile with: --parallel 4
func.func @energy(%a: memref<8x16xi16>, %b: memref<16xi16>, %out: memref<8xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 8 {
    %sum = affine.for %k = 0 to 16 iter_args(%partial = %zero) -> i32 {
      %x = affine.load %a[%i, %k] : memref<8x16xi16>
      %y = affine.load %b[%k] : memref<16xi16>
      %wide_x = arith.extsi %x : i16 to i32
      %wide_y = arith.extsi %y : i16 to i32
      %product = arith.muli %wide_x, %wide_y : i32
      %next = arith.addi %partial, %product : i32
      affine.yield %next : i32
    }
    affine.store %sum, %out[%i] : memref<8xi32>
  }
  return
}
