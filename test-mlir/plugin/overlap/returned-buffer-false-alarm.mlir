// Returning a copy changes who owns the result, which passes do on purpose. Other elements are a miscompilation.
// RUN: %pair
// RUN: %exits 3 %proves after.mlir | FileCheck %s
// CHECK: reason result has the same elements, but it was in m and is now in a new buffer
// RUN: %mutate after.mlir empty.mlir '/memref.copy/d'
// RUN: %refutes empty.mlir | FileCheck %s --check-prefix=WRONG
// WRONG: output result[0] = poison

//--- before.mlir
func.func @f(%m: memref<4xi32>) -> memref<4xi32> {
  return %m : memref<4xi32>
}
//--- after.mlir
func.func @f(%m: memref<4xi32>) -> memref<4xi32> {
  %c = memref.alloc() : memref<4xi32>
  memref.copy %m, %c : memref<4xi32> to memref<4xi32>
  return %c : memref<4xi32>
}
