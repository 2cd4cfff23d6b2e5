// y = transpose(a) a x, with the inner product carried by its loop.
func.func @atax(%a: memref<390x410xf64>, %x: memref<410xf64>, %y: memref<410xf64>) {
  %zero = arith.constant 0.0 : f64
  %product = memref.alloc() : memref<390xf64>
  affine.for %i = 0 to 390 {
    %sum = affine.for %j = 0 to 410 iter_args(%partial = %zero) -> f64 {
      %left = affine.load %a[%i, %j] : memref<390x410xf64>
      %right = affine.load %x[%j] : memref<410xf64>
      %term = arith.mulf %left, %right : f64
      %next = arith.addf %partial, %term : f64
      affine.yield %next : f64
    }
    affine.store %sum, %product[%i] : memref<390xf64>
  }
  affine.for %j = 0 to 410 {
    affine.store %zero, %y[%j] : memref<410xf64>
  }
  affine.for %i = 0 to 390 {
    affine.for %j = 0 to 410 {
      %left = affine.load %a[%i, %j] : memref<390x410xf64>
      %right = affine.load %product[%i] : memref<390xf64>
      %term = arith.mulf %left, %right : f64
      %partial = affine.load %y[%j] : memref<410xf64>
      %next = arith.addf %partial, %term : f64
      affine.store %next, %y[%j] : memref<410xf64>
    }
  }
  memref.dealloc %product : memref<390xf64>
  return
}
