// Passes change calling conventions on purpose, so that is unknown and no miscompilation.
// RUN: %pair
// RUN: mlir-opt buffer.mlir --buffer-results-to-out-params=modify-public-functions -o buffer.after.mlir
// RUN: %exits 3 cgra-tv check buffer.mlir buffer.after.mlir | FileCheck %s
// RUN: mlir-opt wide.mlir --arith-emulate-wide-int=widest-int-supported=32 -o wide.after.mlir
// RUN: %exits 3 cgra-tv check wide.mlir wide.after.mlir | FileCheck %s
// CHECK: reason the types of the arguments changed from

//--- buffer.mlir
func.func @f(%x: memref<4xi32>) -> memref<4xi32> {
  %c = memref.alloc() : memref<4xi32>
  memref.copy %x, %c : memref<4xi32> to memref<4xi32>
  return %c : memref<4xi32>
}
//--- wide.mlir
func.func @add(%a: i64, %b: i64) -> i64 {
  %s = arith.addi %a, %b : i64
  return %s : i64
}
