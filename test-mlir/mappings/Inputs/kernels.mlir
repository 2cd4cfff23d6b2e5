// y[i] = 3 * x[i], and the sum of those.
func.func @scale(%x: memref<16xi32>, %y: memref<16xi32>) -> i32 {
  %zero = arith.constant 0 : i32
  %three = arith.constant 3 : i32
  %sum = affine.for %i = 0 to 16 iter_args(%partial = %zero) -> (i32) {
    %element = affine.load %x[%i] : memref<16xi32>
    %product = arith.muli %element, %three : i32
    affine.store %product, %y[%i] : memref<16xi32>
    %next = arith.addi %partial, %product : i32
    affine.yield %next : i32
  }
  return %sum : i32
}

// y[i] is the sum of row i of a.
func.func @rows(%a: memref<5x7xi32>, %y: memref<5xi32>) {
  %zero = arith.constant 0 : i32
  affine.for %i = 0 to 5 {
    %sum = affine.for %j = 0 to 7 iter_args(%partial = %zero) -> (i32) {
      %element = affine.load %a[%i, %j] : memref<5x7xi32>
      %next = arith.addi %partial, %element : i32
      affine.yield %next : i32
    }
    affine.store %sum, %y[%i] : memref<5xi32>
  }
  return
}

// The position of the first element that is v, or 32.
func.func @find(%x: memref<32xi32>, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %count = arith.constant 32 : i32
  cf.br ^loop(%zero : i32)
^loop(%i: i32):
  %at = arith.index_cast %i : i32 to index
  %element = memref.load %x[%at] : memref<32xi32>
  %is_it = arith.cmpi eq, %element, %v : i32
  cf.cond_br %is_it, ^end(%i : i32), ^onward
^onward:
  %next = arith.addi %i, %one : i32
  %is_last = arith.cmpi eq, %next, %count : i32
  cf.cond_br %is_last, ^end(%next : i32), ^loop(%next : i32)
^end(%position: i32):
  return %position : i32
}

// y[i] = x[i], up to the first i + 1 that is n.
func.func @copy(%x: memref<?xi32>, %y: memref<?xi32>, %n: i32) {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^loop(%zero : i32)
^loop(%i: i32):
  %at = arith.index_cast %i : i32 to index
  %element = memref.load %x[%at] : memref<?xi32>
  memref.store %element, %y[%at] : memref<?xi32>
  %next = arith.addi %i, %one : i32
  %is_last = arith.cmpi eq, %next, %n : i32
  cf.cond_br %is_last, ^end, ^loop(%next : i32)
^end:
  return
}
