// Relaxation between two grids.
func.func @jacobi(%a: memref<1000x1000xf32>, %b: memref<1000x1000xf32>) {
  %quarter = arith.constant 0.25 : f32
  affine.for %step = 0 to 500 {
    affine.for %i = 1 to 999 {
      affine.for %j = 1 to 999 {
        %north = affine.load %a[%i - 1, %j] : memref<1000x1000xf32>
        %south = affine.load %a[%i + 1, %j] : memref<1000x1000xf32>
        %west = affine.load %a[%i, %j - 1] : memref<1000x1000xf32>
        %east = affine.load %a[%i, %j + 1] : memref<1000x1000xf32>
        %column = arith.addf %north, %south : f32
        %row = arith.addf %west, %east : f32
        %sum = arith.addf %column, %row : f32
        %mean = arith.mulf %sum, %quarter : f32
        affine.store %mean, %b[%i, %j] : memref<1000x1000xf32>
      }
    }
    affine.for %i = 1 to 999 {
      affine.for %j = 1 to 999 {
        %north = affine.load %b[%i - 1, %j] : memref<1000x1000xf32>
        %south = affine.load %b[%i + 1, %j] : memref<1000x1000xf32>
        %west = affine.load %b[%i, %j - 1] : memref<1000x1000xf32>
        %east = affine.load %b[%i, %j + 1] : memref<1000x1000xf32>
        %column = arith.addf %north, %south : f32
        %row = arith.addf %west, %east : f32
        %sum = arith.addf %column, %row : f32
        %mean = arith.mulf %sum, %quarter : f32
        affine.store %mean, %a[%i, %j] : memref<1000x1000xf32>
      }
    }
  }
  return
}
