// A long sum that starts from poison is poison, so any design would pass.
// RUN: rm -rf %t && %exits 3 cgra-tv compile %s -o %t | FileCheck %s
// CHECK: every result of the earlier function is always poison

func.func @sum(%in: memref<1000xi16>, %out: memref<1xi16>) {
  %one = arith.constant 1 : i16
  %far = arith.constant 16 : i16
  %poison = arith.shli %one, %far : i16
  %sum = affine.for %i = 0 to 1000 iter_args(%partial = %poison) -> i16 {
    %x = affine.load %in[%i] : memref<1000xi16>
    %next = arith.addi %partial, %x : i16
    affine.yield %next : i16
  }
  affine.store %sum, %out[0] : memref<1xi16>
  return
}
