// c += a transpose(a), on the lower triangle.
func.func @syrk(%a: memref<240x200xf64>, %c: memref<240x240xf64>) {
  affine.for %i = 0 to 240 {
    affine.for %k = 0 to 200 {
      affine.for %j = 0 to affine_map<(d0) -> (d0 + 1)>(%i) {
        %left = affine.load %a[%i, %k] : memref<240x200xf64>
        %right = affine.load %a[%j, %k] : memref<240x200xf64>
        %term = arith.mulf %left, %right : f64
        %partial = affine.load %c[%i, %j] : memref<240x240xf64>
        %next = arith.addf %partial, %term : f64
        affine.store %next, %c[%i, %j] : memref<240x240xf64>
      }
    }
  }
  return
}
