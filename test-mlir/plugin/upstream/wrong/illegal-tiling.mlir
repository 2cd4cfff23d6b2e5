// A miscompilation by LLVM 22.1.8, reduced from llvm-project 210585.
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="func.func(affine-loop-tile{tile-size=2})" reproducer=%t})' | FileCheck %s
// CHECK: error: affine-loop-tile miscompiled @f
func.func @f(%A: memref<?x6x6xi16>, %B: memref<6x6xi16>, %p: index, %q: index, %v: i16) {
  affine.for %i = 1 to 5 {
    affine.for %j = 1 to 5 {
      %z = affine.apply affine_map<()[a, b] -> (a * b)>()[%p, %q]
      affine.store %v, %A[%z, %i, %j] : memref<?x6x6xi16>
      %l = affine.load %A[%z, %i - 1, %j + 1] : memref<?x6x6xi16>
      affine.store %l, %B[%i, %j] : memref<6x6xi16>
    }
  }
  return
}
