// Results become arguments, or are left to the caller.
// DEFINE: %{out} = mlir-opt before.mlir -o after.mlir --buffer-results-to-out-params
// RUN: %pair
// RUN: %{out}='modify-public-functions hoist-static-allocs hoist-dynamic-allocs add-result-attr' && %proves after.mlir
// RUN: %{out}=modify-public-functions && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir '/memref.copy/d' && %refutes wrong.mlir | FileCheck %s
// CHECK: refuted fixed
// CHECK: refuted sized

// A caller can tell a copy from its own buffer.
// RUN: mlir-opt alias.mlir --buffer-results-to-out-params=modify-public-functions -o copied.mlir
// RUN: %exits 3 cgra-tv check alias.mlir copied.mlir | FileCheck %s --check-prefix=ALIAS
// ALIAS: result0 shares its buffer with another memref

// RUN: mlir-opt alias.mlir --drop-equivalent-buffer-results -o dropped.mlir && not grep -e '-> (memref' dropped.mlir
// RUN: cgra-tv check alias.mlir dropped.mlir
// RUN: %mutate dropped.mlir wrong.mlir '/affine.store/d' && %exits 1 cgra-tv check alias.mlir wrong.mlir

//--- before.mlir
func.func @fixed(%x: memref<4xi32>, %k: i32) -> (i32, memref<4xi32>) {
  %y = memref.alloc() : memref<4xi32>
  affine.for %i = 0 to 4 {
    %a = affine.load %x[3 - %i] : memref<4xi32>
    affine.store %a, %y[%i] : memref<4xi32>
  }
  return %k, %y : i32, memref<4xi32>
}
func.func @sized(%n: index, %k: i32) -> memref<?xi32> {
  %y = memref.alloc(%n) : memref<?xi32>
  affine.for %i = 0 to %n {
    affine.store %k, %y[%i] : memref<?xi32>
  }
  return %y : memref<?xi32>
}

//--- alias.mlir
func.func private @f(%x: memref<4xi32>, %k: i32) -> (memref<4xi32>, i32) {
  affine.store %k, %x[1] : memref<4xi32>
  return %x, %k : memref<4xi32>, i32
}
