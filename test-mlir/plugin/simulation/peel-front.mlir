// Upstream peels the first iteration off a loop without asking whether there is one.
// RUN: mlir-opt %s --scf-for-loop-peeling=peel-front -o %t.mlir
// RUN: %exits 1 cgra-tv check %s %t.mlir --reproducer %t | FileCheck %s
// CHECK: refuted count
// CHECK: result = 1, but should be 0
// Where there is one, the step is right.
// RUN: cgra-tv check %s %t.mlir --assume 'n >= 1'

func.func @count(%n: index) -> index {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = scf.for %i = %c0 to %n step %c1 iter_args(%so_far = %c0) -> index {
    %more = arith.addi %so_far, %c1 : index
    scf.yield %more : index
  }
  return %count : index
}
