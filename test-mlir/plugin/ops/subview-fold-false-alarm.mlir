// A subview outside its source is undefined behaviour, so a pass may assume that it is inside.
// RUN: %pair && mlir-opt before.mlir --fold-memref-alias-ops -o after.mlir && %proves after.mlir | FileCheck %s
// CHECK-COUNT-3: proved
//
// An access through one that leaves its source is refuted.
// RUN: %mutate before.mlir wrong.mlir 's/\(d0\)\[s0\] -> \(8, s0 - d0\)/(d0)[s0] -> (8, s0 - d0 + 1)/'
// RUN: %refutes wrong.mlir | FileCheck %s --check-prefix=TILE
// TILE: behaviour = undefined

//--- before.mlir
func.func @tile(%m: memref<8x8xi32>, %row: index, %col: index, %i: index, %j: index) -> i32 {
  %t = memref.subview %m[%row, %col][2, 2][1, 1] : memref<8x8xi32> to memref<2x2xi32, strided<[8, 1], offset: ?>>
  %v = memref.load %t[%i, %j] : memref<2x2xi32, strided<[8, 1], offset: ?>>
  return %v : i32
}

func.func @backwards(%m: memref<8x8xi32>, %col: index, %j: index) -> i32 {
  %t = memref.subview %m[3, %col][1, 3][1, -2] : memref<8x8xi32> to memref<1x3xi32, strided<[8, -2], offset: ?>>
  %c0 = arith.constant 0 : index
  %v = memref.load %t[%c0, %j] : memref<1x3xi32, strided<[8, -2], offset: ?>>
  return %v : i32
}

func.func @tiles_of_any_length(%m: memref<?xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %n = memref.dim %m, %c0 : memref<?xi32>
  scf.for %i = %c0 to %n step %c8 {
    %size = affine.min affine_map<(d0)[s0] -> (8, s0 - d0)>(%i)[%n]
    %t = memref.subview %m[%i][%size][1] : memref<?xi32> to memref<?xi32, strided<[1], offset: ?>>
    scf.for %j = %c0 to %size step %c1 {
      memref.store %x, %t[%j] : memref<?xi32, strided<[1], offset: ?>>
    }
  }
  return
}
