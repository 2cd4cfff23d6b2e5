// A miscompilation by LLVM 22.1.8, reduced from llvm-project 217538.
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="func.func(affine-data-copy-generate{generate-dma=false fast-mem-space=0})" reproducer=%t})' | FileCheck %s
// CHECK: error: affine-data-copy-generate miscompiled @f
// CHECK: poison
func.func @f(%m: memref<4xi16>, %s: i16) {
  %c0 = arith.constant 0 : index
  affine.for %i = 0 to 4 {
    affine.store %s, %m[0] : memref<4xi16>
    memref.store %s, %m[%c0] : memref<4xi16>
  }
  return
}
