// A private function that writes its argument, inlined.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/store %y/store %x/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output cell[

//--- before.mlir
func.func private @swap(%cell: memref<i16>, %new: i16) -> i16 {
  %old = memref.load %cell[] : memref<i16>
  memref.store %new, %cell[] : memref<i16>
  return %old : i16
}
func.func @f(%cell: memref<i16>, %x: i16, %y: i16) -> i16 {
  %first = call @swap(%cell, %x) : (memref<i16>, i16) -> i16
  %second = call @swap(%cell, %y) : (memref<i16>, i16) -> i16
  %result = arith.subi %first, %second : i16
  return %result : i16
}

//--- after.mlir
func.func @f(%cell: memref<i16>, %x: i16, %y: i16) -> i16 {
  %first = memref.load %cell[] : memref<i16>
  memref.store %y, %cell[] : memref<i16>
  %result = arith.subi %first, %x : i16
  return %result : i16
}
