// Memrefs become descriptors, with dynamic sizes and strides, and in one step or in several.
// RUN: %pair && mlir-opt source.mlir --lower-affine --convert-scf-to-cf -o before.mlir
// RUN: mlir-opt before.mlir --convert-to-llvm --reconcile-unrealized-casts -o after.mlir && %proves after.mlir

// DEFINE: %{each} = sh %S/../Inputs/prove-changes.sh %plugin %t/steps ''
// RUN: %{each} 'convert-func-to-llvm finalize-memref-to-llvm' before.mlir
// RUN: %{each} 'finalize-memref-to-llvm convert-func-to-llvm' before.mlir
// RUN: %{each} canonicalize after.mlir

// A size stands for a stride.
// RUN: %mutate after.mlir wrong.mlir '/@transposed/,/return/s/(extractvalue %[0-9]+)\[4, 0\]/\1[3, 0]/'
// RUN: %refutes wrong.mlir | FileCheck %s
// CHECK: refuted transposed

// The offset is ignored.
// RUN: %mutate after.mlir wrong.mlir '/@strided/,/return/s/(extractvalue %[0-9]+)\[2\]/\1[4, 1]/'
// RUN: %refutes wrong.mlir | FileCheck %s --check-prefix=OFFSET
// OFFSET: refuted strided

// The allocated pointer need not be the aligned one.
// RUN: %mutate after.mlir wrong.mlir 's/(extractvalue %[0-9]+)\[1\]/\1[0]/'
// RUN: %exits 3 cgra-tv check before.mlir wrong.mlir | FileCheck %s --check-prefix=ALLOCATED --implicit-check-not='{{^}}proved '
// ALLOCATED: the pointer at which a memref was allocated

// A copy into a part of a buffer becomes a call of memrefCopy.
// RUN: %{each} 'expand-strided-metadata convert-to-llvm canonicalize' copy.mlir

//--- copy.mlir
func.func @inset(%a: memref<5x6xi32>, %n: index) -> memref<?x9xi32> {
  %b = memref.alloc(%n) : memref<?x9xi32>
  %c1 = arith.constant 1 : index
  %part = memref.subview %b[%c1, 2] [5, 6] [1, 1] : memref<?x9xi32> to memref<5x6xi32, strided<[9, 1], offset: ?>>
  memref.copy %a, %part : memref<5x6xi32> to memref<5x6xi32, strided<[9, 1], offset: ?>>
  return %b : memref<?x9xi32>
}

//--- source.mlir
func.func @transposed(%a: memref<?x?xf32>) -> (memref<?x?xf32>, index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x?xf32>
  %n = memref.dim %a, %c1 : memref<?x?xf32>
  %b = memref.alloc(%n, %m) {alignment = 64} : memref<?x?xf32>
  affine.for %i = 0 to %m {
    affine.for %j = 0 to %n {
      %x = affine.load %a[%i, %j] : memref<?x?xf32>
      affine.store %x, %b[%j, %i] : memref<?x?xf32>
    }
  }
  return %b, %m : memref<?x?xf32>, index
}
!any = memref<?x?xi32, strided<[?, ?], offset: ?>>
func.func @strided(%a: !any, %b: memref<?x?xi32>, %m: index, %n: index) -> !any {
  affine.for %i = 0 to %m {
    affine.for %j = 1 to %n {
      %x = affine.load %b[%i, %j - 1] : memref<?x?xi32>
      affine.store %x, %a[%i, %j] : !any
    }
  }
  return %a : !any
}
