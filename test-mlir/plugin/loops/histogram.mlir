// Updates at a subscript that depends on data may change their order. Plain stores there may not.
// RUN: %pair && mlir-opt before.mlir --affine-loop-tile=tile-size=32 -o after.mlir && grep -q "step 32" after.mlir
// RUN: %proves after.mlir --assume noalias
// RUN: sed "s/1000x?/4x4/g; s/to 1000/to 4/" before.mlir > small.mlir && mlir-opt small.mlir --affine-loop-tile=tile-size=2 -o tiled.mlir
// RUN: %mutate tiled.mlir short.mlir 's/d0 \+ 2/d0 + 1/'
// RUN: %exits 1 cgra-tv check small.mlir short.mlir --kernel weighted --assume noalias --reproducer failures
// RUN: %mutate small.mlir scatter.mlir 's/memref.store %%sum/memref.store %%weight/'
// RUN: %mutate scatter.mlir transposed.mlir 's/\[%%i, %%j\]/[%%j, %%i]/'
// RUN: %exits 1 cgra-tv check scatter.mlir transposed.mlir --kernel weighted --assume noalias --reproducer failures

//--- before.mlir
func.func @counted(%image: memref<1080x1920xi8>, %bins: memref<256xi32>) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 1080 {
    affine.for %j = 0 to 1920 {
      %pixel = affine.load %image[%i, %j] : memref<1080x1920xi8>
      %bin = arith.index_castui %pixel : i8 to index
      %count = memref.load %bins[%bin] : memref<256xi32>
      %more = arith.addi %count, %one : i32
      memref.store %more, %bins[%bin] : memref<256xi32>
    }
  }
  return
}

func.func @weighted(%keys: memref<1000x?xi32>, %weights: memref<1000x?xi32>, %bins: memref<?xi32>) {
  %c1 = arith.constant 1 : index
  %n = memref.dim %keys, %c1 : memref<1000x?xi32>
  affine.for %i = 0 to 1000 {
    affine.for %j = 0 to %n {
      %key = affine.load %keys[%i, %j] : memref<1000x?xi32>
      %weight = affine.load %weights[%i, %j] : memref<1000x?xi32>
      %bin = arith.index_cast %key : i32 to index
      %old = memref.load %bins[%bin] : memref<?xi32>
      %sum = arith.addi %old, %weight : i32
      memref.store %sum, %bins[%bin] : memref<?xi32>
    }
  }
  return
}

func.func @selective(%image: memref<100x200xi8>, %bins: memref<256xi32>, %limit: i8) {
  %one = arith.constant 1 : i32
  affine.for %i = 0 to 100 {
    affine.for %j = 0 to 200 {
      %pixel = affine.load %image[%i, %j] : memref<100x200xi8>
      %counts = arith.cmpi ult, %pixel, %limit : i8
      scf.if %counts {
        %bin = arith.index_castui %pixel : i8 to index
        %count = memref.load %bins[%bin] : memref<256xi32>
        %more = arith.addi %count, %one : i32
        memref.store %more, %bins[%bin] : memref<256xi32>
      }
    }
  }
  return
}
