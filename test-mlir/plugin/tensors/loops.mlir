// Loops that carry tensors, of any length.
// RUN: %pair && %verdicts before.mlir after.mlir | FileCheck %s

//--- before.mlir
func.func @inserts(%a: tensor<?xi32>) -> tensor<?xi32> {
  %r = arith.muli %a, %a : tensor<?xi32>
  return %r : tensor<?xi32>
}
func.func @whole(%a: tensor<1000xi32>, %n: index) -> tensor<1000xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %a, %q = %a) -> (tensor<1000xi32>, tensor<1000xi32>) {
    %sum = arith.addi %p, %q : tensor<1000xi32>
    scf.yield %q, %sum : tensor<1000xi32>, tensor<1000xi32>
  }
  return %r#0 : tensor<1000xi32>
}
func.func @grows(%a: tensor<?xi32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %r = tensor.dim %a, %c0 : tensor<?xi32>
  return %r : index
}
func.func @conflict(%a: tensor<4xi32>) -> tensor<1xi32> {
  %r = tensor.extract_slice %a[3] [1] [1] : tensor<4xi32> to tensor<1xi32>
  return %r : tensor<1xi32>
}
func.func @on_memrefs(%a: memref<?xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = memref.dim %a, %c0 : memref<?xi32>
  scf.for %i = %c0 to %n step %c1 {
    memref.store %x, %a[%i] : memref<?xi32>
  }
  return
}

//--- after.mlir
// CHECK-DAG: inserts: proved
func.func @inserts(%a: tensor<?xi32>) -> tensor<?xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %n = tensor.dim %a, %c0 : tensor<?xi32>
  %r = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> tensor<?xi32> {
    %x = tensor.extract %t[%i] : tensor<?xi32>
    %y = arith.muli %x, %x : i32
    %next = tensor.insert %y into %t[%i] : tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  return %r : tensor<?xi32>
}
// CHECK-DAG: whole: proved
func.func @whole(%a: tensor<1000xi32>, %n: index) -> tensor<1000xi32> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%q = %a, %p = %a) -> (tensor<1000xi32>, tensor<1000xi32>) {
    %sum = arith.addi %q, %p : tensor<1000xi32>
    scf.yield %sum, %q : tensor<1000xi32>, tensor<1000xi32>
  }
  return %r#1 : tensor<1000xi32>
}
// CHECK-DAG: grows: refuted
func.func @grows(%a: tensor<?xi32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %longer = scf.for %i = %c0 to %n step %c1 iter_args(%t = %a) -> tensor<?xi32> {
    %size = tensor.dim %t, %c0 : tensor<?xi32>
    %more = arith.addi %size, %c1 : index
    %next = tensor.empty(%more) : tensor<?xi32>
    scf.yield %next : tensor<?xi32>
  }
  %r = tensor.dim %longer, %c0 : tensor<?xi32>
  return %r : index
}
// Only one order of the iterations gives the last element.
// CHECK-DAG: conflict: unknown: the iterations of this loop are not shown to be independent
func.func @conflict(%a: tensor<4xi32>) -> tensor<1xi32> {
  %e = tensor.empty() : tensor<1xi32>
  %r = scf.forall (%i) in (4) shared_outs(%o = %e) -> tensor<1xi32> {
    %x = tensor.extract_slice %a[%i] [1] [1] : tensor<4xi32> to tensor<1xi32>
    scf.forall.in_parallel {
      tensor.parallel_insert_slice %x into %o[0] [1] [1] : tensor<1xi32> into tensor<1xi32>
    }
  }
  return %r : tensor<1xi32>
}
// CHECK-DAG: on_memrefs: proved
func.func @on_memrefs(%a: memref<?xi32>, %x: i32) {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xi32>
  scf.forall (%i) in (%n) {
    memref.store %x, %a[%i] : memref<?xi32>
  }
  return
}
