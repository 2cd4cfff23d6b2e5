// The sum of the squares of the first n elements of x.
func.func @energy(%x: memref<?xi32>, %n: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %sum = scf.for %i = %zero to %n step %one iter_args(%partial = %zero) -> (i32) : i32 {
    %at = arith.index_cast %i : i32 to index
    %element = memref.load %x[%at] : memref<?xi32>
    %square = arith.muli %element, %element : i32
    %next = arith.addi %partial, %square : i32
    scf.yield %next : i32
  }
  return %sum : i32
}
