// Relaxation in place: a point reads neighbours of this step and of the last.
func.func @seidel(%a: memref<400x400xf32>) {
  %half = arith.constant 0.5 : f32
  affine.for %step = 0 to 100 {
    affine.for %i = 1 to 399 {
      affine.for %j = 1 to 399 {
        %north = affine.load %a[%i - 1, %j] : memref<400x400xf32>
        %east = affine.load %a[%i, %j + 1] : memref<400x400xf32>
        %sum = arith.addf %north, %east : f32
        %mean = arith.mulf %sum, %half : f32
        affine.store %mean, %a[%i, %j] : memref<400x400xf32>
      }
    }
  }
  return
}
