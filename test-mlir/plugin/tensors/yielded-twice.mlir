// A miscompilation by LLVM 22.1: a loop that yields one new tensor twice gets one buffer for both results, so an update
// of the first shows in the second.
// RUN: mlir-opt %s --one-shot-bufferize=allow-return-allocs-from-loops -o %t.mlir
// RUN: %verdicts %s %t.mlir | FileCheck %s
// CHECK: f: refuted

func.func @f(%x: i32, %y: i32, %n: index) -> (i32, i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %a = tensor.from_elements %x : tensor<1xi32>
  %b = tensor.from_elements %x : tensor<1xi32>
  %p, %q = scf.for %i = %c0 to %n step %c1 iter_args(%s = %a, %t = %b) -> (tensor<1xi32>, tensor<1xi32>) {
    %new = tensor.from_elements %x : tensor<1xi32>
    scf.yield %new, %new : tensor<1xi32>, tensor<1xi32>
  }
  %updated = tensor.insert %y into %p[%c0] : tensor<1xi32>
  %first = tensor.extract %updated[%c0] : tensor<1xi32>
  %second = tensor.extract %q[%c0] : tensor<1xi32>
  return %first, %second : i32, i32
}
