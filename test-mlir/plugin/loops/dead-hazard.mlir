// A division that no result depends on may stay, in any order, or go. It may not come, or move to other elements.
// RUN: %pair && mlir-opt before.mlir --affine-loop-tile=tile-size=16 -o after.mlir && %proves after.mlir
// RUN: %mutate after.mlir without.mlir '/divui/d' && %proves without.mlir
// RUN: not cgra-tv check without.mlir before.mlir --timeout 2
// RUN: %mutate after.mlir other.mlir 's/divui (%%[0-9]+), (%%[0-9]+)/divui \2, \1/' && not %proves other.mlir --timeout 2

//--- before.mlir
func.func @f(%a: memref<1000x1000xi32>, %b: memref<1000x1000xi32>) -> memref<1000x1000xi32> {
  %out = memref.alloc() : memref<1000x1000xi32>
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to 1000 {
      %x = affine.load %a[%i, %j] : memref<1000x1000xi32>
      %y = affine.load %b[%j, %i] : memref<1000x1000xi32>
      %unused = arith.divui %x, %y : i32
      affine.store %x, %out[%i, %j] : memref<1000x1000xi32>
    }
  }
  return %out : memref<1000x1000xi32>
}
