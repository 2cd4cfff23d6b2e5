// A miscompilation by LLVM 22.1.8, reduced from the HEC paper (ATC'25).
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="affine-loop-fusion" reproducer=%t})' | FileCheck %s
// CHECK: error: affine-loop-fusion miscompiled @f
func.func @f(%a: memref<10xi16>, %b: memref<10xi16>) {
  %one = arith.constant 1 : i16
  affine.for %i = 1 to 10 {
    %v = affine.load %a[%i - 1] : memref<10xi16>
    affine.store %v, %a[%i] : memref<10xi16>
  }
  affine.for %i = 1 to 10 {
    %v = affine.load %a[%i] : memref<10xi16>
    %w = arith.addi %v, %one : i16
    affine.store %w, %a[%i] : memref<10xi16>
  }
  return
}
