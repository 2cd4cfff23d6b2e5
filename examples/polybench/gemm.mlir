// c = alpha a b + beta c.
func.func @gemm(%alpha: f32, %beta: f32, %a: memref<1024x1024xf32>, %b: memref<1024x1024xf32>, %c: memref<1024x1024xf32>) {
  affine.for %i = 0 to 1024 {
    affine.for %j = 0 to 1024 {
      %old = affine.load %c[%i, %j] : memref<1024x1024xf32>
      %scaled = arith.mulf %old, %beta : f32
      affine.store %scaled, %c[%i, %j] : memref<1024x1024xf32>
    }
  }
  affine.for %i = 0 to 1024 {
    affine.for %j = 0 to 1024 {
      affine.for %k = 0 to 1024 {
        %left = affine.load %a[%i, %k] : memref<1024x1024xf32>
        %right = affine.load %b[%k, %j] : memref<1024x1024xf32>
        %weight = arith.mulf %alpha, %left : f32
        %term = arith.mulf %weight, %right : f32
        %partial = affine.load %c[%i, %j] : memref<1024x1024xf32>
        %next = arith.addf %partial, %term : f32
        affine.store %next, %c[%i, %j] : memref<1024x1024xf32>
      }
    }
  }
  return
}
