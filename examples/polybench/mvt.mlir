// x1 += a y1, and x2 += transpose(a) y2.
func.func @mvt(%a: memref<400x400xi32>, %x1: memref<400xi32>, %x2: memref<400xi32>, %y1: memref<400xi32>, %y2: memref<400xi32>) {
  affine.for %i = 0 to 400 {
    affine.for %j = 0 to 400 {
      %left = affine.load %a[%i, %j] : memref<400x400xi32>
      %right = affine.load %y1[%j] : memref<400xi32>
      %term = arith.muli %left, %right : i32
      %partial = affine.load %x1[%i] : memref<400xi32>
      %next = arith.addi %partial, %term : i32
      affine.store %next, %x1[%i] : memref<400xi32>
    }
  }
  affine.for %i = 0 to 400 {
    affine.for %j = 0 to 400 {
      %left = affine.load %a[%j, %i] : memref<400x400xi32>
      %right = affine.load %y2[%j] : memref<400xi32>
      %term = arith.muli %left, %right : i32
      %partial = affine.load %x2[%i] : memref<400xi32>
      %next = arith.addi %partial, %term : i32
      affine.store %next, %x2[%i] : memref<400xi32>
    }
  }
  return
}
