// A loop of 2^63 iterations excuses nothing if data can keep it from starting.
// RUN: %pair
// RUN: %refutes after.mlir --assume noalias | FileCheck %s
// RUN: %refutes after.mlir | FileCheck %s
// CHECK: input {{.*}}n = 9223372036854775807
// CHECK: behaviour = undefined

//--- before.mlir
func.func @f(%on: memref<1xi1>, %n: index, %out: memref<1xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %go = memref.load %on[%c0] : memref<1xi1>
  scf.if %go {
    %first = arith.constant 3 : i32
    memref.store %first, %out[%c0] : memref<1xi32>
    scf.for %i = %c0 to %n step %c1 {
      %x = memref.load %out[%c0] : memref<1xi32>
      %y = arith.addi %x, %x : i32
      memref.store %y, %out[%c0] : memref<1xi32>
    }
  }
  return
}
//--- after.mlir
func.func @f(%on: memref<1xi1>, %n: index, %out: memref<1xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %go = memref.load %on[%c0] : memref<1xi1>
  scf.if %go {
    %first = arith.constant 3 : i32
    memref.store %first, %out[%c0] : memref<1xi32>
    scf.for %i = %c0 to %n step %c1 {
      %x = memref.load %out[%c0] : memref<1xi32>
      %y = arith.addi %x, %x : i32
      memref.store %y, %out[%c0] : memref<1xi32>
    }
  }
  %max = arith.constant 0x7fffffffffffffff : index
  %unlimited = arith.cmpi eq, %n, %max : index
  scf.if %unlimited {
    %one = arith.constant 1 : i32
    memref.store %one, %out[%c0] : memref<1xi32>
    memref.store %one, %out[%c1] : memref<1xi32>
  }
  return
}
