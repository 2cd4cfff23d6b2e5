// An index has 64 bits.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/constant -8/constant 4294967288/' && %refutes wrong.mlir | FileCheck %s
// CHECK: output result

//--- before.mlir
func.func @f(%x: index) -> index {
  %eight = index.constant 8
  %quotient = index.divu %x, %eight
  %result = index.mul %quotient, %eight
  return %result : index
}

//--- after.mlir
func.func @f(%x: index) -> index {
  %mask = arith.constant -8 : index
  %result = arith.andi %x, %mask : index
  return %result : index
}
