// A word on one side is a cell of memory on the other.
// RUN: %pair && %proves hoisted.mlir --assume noalias && %proves sunk.mlir --assume noalias
// Either is wrong where the buffers overlap.
// RUN: %verdicts before.mlir hoisted.mlir | FileCheck %s --check-prefix=OVERLAP
// RUN: %verdicts before.mlir sunk.mlir | FileCheck %s --check-prefix=OVERLAP
// OVERLAP: f: unknown: it is right if the memrefs do not overlap
// The store that was put off must come, and with the last value.
// RUN: %mutate sunk.mlir stale.mlir 's/store %%last#1/store %%first/' && %refutes stale.mlir --assume noalias

//--- before.mlir
func.func @f(%data: memref<?xi32>, %scale: memref<i32>, %total: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %end = scf.while (%i = %c0) : (index) -> index {
    %x = memref.load %data[%i] : memref<?xi32>
    %k = memref.load %scale[] : memref<i32>
    %old = memref.load %total[] : memref<i32>
    %product = arith.muli %x, %k : i32
    %new = arith.addi %old, %product : i32
    memref.store %new, %total[] : memref<i32>
    %more = arith.cmpi ne, %x, %zero : i32
    %next = arith.addi %i, %c1 : index
    scf.condition(%more) %next : index
  } do {
  ^bb0(%i: index):
    scf.yield %i : index
  }
  return
}

//--- hoisted.mlir
func.func @f(%data: memref<?xi32>, %scale: memref<i32>, %total: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %k = memref.load %scale[] : memref<i32>
  %end = scf.while (%i = %c0) : (index) -> index {
    %x = memref.load %data[%i] : memref<?xi32>
    %old = memref.load %total[] : memref<i32>
    %product = arith.muli %x, %k : i32
    %new = arith.addi %old, %product : i32
    memref.store %new, %total[] : memref<i32>
    %more = arith.cmpi ne, %x, %zero : i32
    %next = arith.addi %i, %c1 : index
    scf.condition(%more) %next : index
  } do {
  ^bb0(%i: index):
    scf.yield %i : index
  }
  return
}

//--- sunk.mlir
func.func @f(%data: memref<?xi32>, %scale: memref<i32>, %total: memref<i32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %first = memref.load %total[] : memref<i32>
  %last:2 = scf.while (%i = %c0, %old = %first) : (index, i32) -> (index, i32) {
    %x = memref.load %data[%i] : memref<?xi32>
    %k = memref.load %scale[] : memref<i32>
    %product = arith.muli %x, %k : i32
    %new = arith.addi %old, %product : i32
    %more = arith.cmpi ne, %x, %zero : i32
    %next = arith.addi %i, %c1 : index
    scf.condition(%more) %next, %new : index, i32
  } do {
  ^bb0(%i: index, %new: i32):
    scf.yield %i, %new : index, i32
  }
  memref.store %last#1, %total[] : memref<i32>
  return
}
