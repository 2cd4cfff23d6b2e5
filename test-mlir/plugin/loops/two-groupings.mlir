// A float sum may have any grouping, but one sum does not have two.
// RUN: %pair && %mutate after.mlir same.mlir 's/return %%both#0, %%both#1/return %%both#1, %%both#1/'
// RUN: %proves same.mlir --assume reassociation
// RUN: %exits 3 %proves after.mlir --assume reassociation --timeout 2

//--- before.mlir
func.func @f(%a: memref<1000000xf32>, %start: f32) -> (f32, f32) {
  %total = affine.for %i = 0 to 1000000 iter_args(%sum = %start) -> f32 {
    %term = affine.load %a[%i] : memref<1000000xf32>
    %next = arith.addf %sum, %term : f32
    affine.yield %next : f32
  }
  return %total, %total : f32, f32
}

//--- after.mlir
func.func @f(%a: memref<1000000xf32>, %start: f32) -> (f32, f32) {
  %both:2 = affine.for %i = 0 to 1000000 iter_args(%up = %start, %down = %start) -> (f32, f32) {
    %first = affine.load %a[%i] : memref<1000000xf32>
    %last = affine.load %a[999999 - %i] : memref<1000000xf32>
    %next_up = arith.addf %up, %first : f32
    %next_down = arith.addf %down, %last : f32
    affine.yield %next_up, %next_down : f32, f32
  }
  return %both#0, %both#1 : f32, f32
}
