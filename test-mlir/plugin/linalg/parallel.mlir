// A parallel loop may reduce in any order.
// RUN: %pair
// RUN: mlir-opt before.mlir --affine-parallelize=parallel-reductions -o affine.mlir && grep -q 'reduce ("addi")' affine.mlir
// RUN: %proves affine.mlir
// RUN: mlir-opt affine.mlir --lower-affine -o scf.mlir && cgra-tv check affine.mlir scf.mlir
// RUN: mlir-opt scf.mlir --convert-scf-to-cf -o cf.mlir && cgra-tv check scf.mlir cf.mlir
// RUN: %mutate affine.mlir wrong.mlir 's/"addi"/"ori"/' && %refutes wrong.mlir

// A difference depends on the order, though the order of the text gives the same.
// RUN: %mutate scf.mlir racy.mlir 's/arith.addi %arg/arith.subi %arg/'
// RUN: mlir-opt racy.mlir --convert-scf-to-cf -o cf.mlir
// RUN: %exits 3 cgra-tv check cf.mlir racy.mlir | FileCheck %s
// CHECK: this loop may reduce in any order

// So does a float sum.
// RUN: %mutate before.mlir floats.mlir 's/i32/f32/g' 's/addi/addf/' 's/constant 0 : f32/constant 0.0 : f32/'
// RUN: mlir-opt floats.mlir --affine-parallelize=parallel-reductions -o affine.mlir
// RUN: mlir-opt affine.mlir --lower-affine -o scf.mlir
// RUN: %exits 3 cgra-tv check affine.mlir scf.mlir | FileCheck %s --check-prefix=FLOATS
// RUN: cgra-tv check affine.mlir scf.mlir --assume reassociation
// FLOATS: this scf.parallel may combine floats in any order; --assume reassociation

//--- before.mlir
func.func @f(%m: memref<?xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %n = memref.dim %m, %c0 : memref<?xi32>
  %r = affine.for %i = 0 to %n iter_args(%total = %zero) -> i32 {
    %x = affine.load %m[%i] : memref<?xi32>
    %s = arith.addi %total, %x : i32
    affine.yield %s : i32
  }
  return %r : i32
}
