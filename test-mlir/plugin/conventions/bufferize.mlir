// Tensors become memrefs. Only the results count, and an argument may be written unless its callers forbid it.
// RUN: %pair
// RUN: mlir-opt before.mlir --one-shot-bufferize=bufferize-function-boundaries -o dynamic.mlir && %proves dynamic.mlir
// RUN: mlir-opt before.mlir -o after.mlir \
// RUN:   --one-shot-bufferize='bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map'
// RUN: %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/arith.muli/arith.addi/' && %refutes wrong.mlir | FileCheck %s
// CHECK: refuted square
// CHECK: refuted kept

// RUN: %refutes in-place.mlir | FileCheck %s --check-prefix=WRITTEN
// WRITTEN: proved square
// WRITTEN: refuted kept

// An argument that is said only to be read may not be written either.
// RUN: %mutate before.mlir read.mlir 's/bufferization.writable = false/bufferization.access = "read"/'
// RUN: not cgra-tv check read.mlir in-place.mlir --kernel kept 2>&1 | FileCheck %s --check-prefix=READ
// READ: refuted kept

// A function that takes any layout must not suppose one.
// RUN: %mutate in-place.mlir dense.mlir 's/%x: memref<\?xi32>\) -> memref<\?xi32> \{ .. square/%y: !any) -> memref<?xi32> { %x = memref.cast %y : !any to memref<?xi32>/'
// RUN: not cgra-tv check before.mlir dense.mlir --kernel square 2>&1 | FileCheck %s --check-prefix=LAYOUT
// LAYOUT: memref.cast may depend on the layout of an argument that was a tensor

//--- before.mlir
#each = {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
func.func @square(%x: tensor<?xi32>) -> tensor<?xi32> {
  %y = linalg.generic #each outs(%x : tensor<?xi32>) {
  ^bb0(%a: i32):
    %b = arith.muli %a, %a : i32
    linalg.yield %b : i32
  } -> tensor<?xi32>
  return %y : tensor<?xi32>
}
func.func @kept(%x: tensor<?xi32> {bufferization.writable = false}) -> tensor<?xi32> {
  %y = linalg.generic #each outs(%x : tensor<?xi32>) {
  ^bb0(%a: i32):
    %b = arith.muli %a, %a : i32
    linalg.yield %b : i32
  } -> tensor<?xi32>
  return %y : tensor<?xi32>
}

//--- in-place.mlir
#each = {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
!any = memref<?xi32, strided<[?], offset: ?>>
func.func @square(%x: memref<?xi32>) -> memref<?xi32> { // square
  linalg.generic #each outs(%x : memref<?xi32>) {
  ^bb0(%a: i32):
    %b = arith.muli %a, %a : i32
    linalg.yield %b : i32
  }
  return %x : memref<?xi32>
}
func.func @kept(%x: memref<?xi32>) -> memref<?xi32> {
  linalg.generic #each outs(%x : memref<?xi32>) {
  ^bb0(%a: i32):
    %b = arith.muli %a, %a : i32
    linalg.yield %b : i32
  }
  return %x : memref<?xi32>
}
