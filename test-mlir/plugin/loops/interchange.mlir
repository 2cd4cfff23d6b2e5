// Interchange keeps a dependence of (1, 1), and breaks one of (1, -1).
// RUN: %pair && %proves after.mlir
// RUN: sed -i "s/20x20/2000x2000/; s/to 19/to 1999/" before.mlir after.mlir && %proves after.mlir && %pair
// RUN: %mutate before.mlir before.mlir 's/%j - 1/%j + 1/' && %mutate after.mlir after.mlir 's/%j - 1/%j + 1/'
// RUN: %refutes after.mlir | FileCheck %s
// CHECK: output a[

//--- before.mlir
func.func @f(%a: memref<20x20xi32>) {
  affine.for %i = 1 to 19 {
    affine.for %j = 1 to 19 {
      %above = affine.load %a[%i - 1, %j - 1] : memref<20x20xi32>
      %own = affine.load %a[%i, %j] : memref<20x20xi32>
      %sum = arith.addi %above, %own : i32
      affine.store %sum, %a[%i, %j] : memref<20x20xi32>
    }
  }
  return
}

//--- after.mlir
func.func @f(%a: memref<20x20xi32>) {
  affine.for %j = 1 to 19 {
    affine.for %i = 1 to 19 {
      %above = affine.load %a[%i - 1, %j - 1] : memref<20x20xi32>
      %own = affine.load %a[%i, %j] : memref<20x20xi32>
      %sum = arith.addi %above, %own : i32
      affine.store %sum, %a[%i, %j] : memref<20x20xi32>
    }
  }
  return
}
