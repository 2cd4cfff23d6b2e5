// An application that asks nothing of the later side is unknown, since any design would pass.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: %exits 3 cgra-tv compile %s -o out | FileCheck %s

// CHECK-LABEL: unknown idle
// CHECK: it writes no output
func.func @idle(%in: memref<8xi16>) {
  %x = affine.load %in[0] : memref<8xi16>
  return
}

// CHECK-LABEL: unknown no_iterations
// CHECK: it writes no output
func.func @no_iterations(%in: memref<8xi16>, %out: memref<8xi16>) {
  affine.for %i = 0 to 0 {
    %x = affine.load %in[%i] : memref<8xi16>
    affine.store %x, %out[%i] : memref<8xi16>
  }
  return
}

// The quotient is not even stored.
// CHECK-LABEL: unknown by_zero
// CHECK: the source's behaviour is undefined for every input
func.func @by_zero(%in: memref<8xi16>, %out: memref<8xi16>) {
  %zero = arith.constant 0 : i16
  affine.for %i = 0 to 8 {
    %x = affine.load %in[%i] : memref<8xi16>
    %q = arith.divui %x, %zero : i16
    affine.store %x, %out[%i] : memref<8xi16>
  }
  return
}

// The distance comes through memory.
// CHECK-LABEL: unknown too_far
// CHECK: always poison
func.func @too_far(%in: memref<8xi16>, %out: memref<8xi16>) {
  %distances = memref.alloc() : memref<8xi16>
  %width = arith.constant 16 : i16
  affine.for %i = 0 to 8 {
    %x = affine.load %in[%i] : memref<8xi16>
    %far = arith.ori %x, %width : i16
    affine.store %far, %distances[%i] : memref<8xi16>
  }
  affine.for %i = 0 to 8 {
    %x = affine.load %in[%i] : memref<8xi16>
    %far = affine.load %distances[%i] : memref<8xi16>
    %y = arith.shli %x, %far : i16
    affine.store %y, %out[%i] : memref<8xi16>
  }
  return
}

// Only the elements from 20 to 35 are defined.
// CHECK-LABEL: proved partly
func.func @partly(%in: memref<64xi16>, %out: memref<64xi16>) {
  affine.for %i = 0 to 64 {
    %x = affine.load %in[%i] : memref<64xi16>
    %index = affine.apply affine_map<(i) -> (i - 20)>(%i)
    %distance = arith.index_cast %index : index to i16
    %y = arith.shli %x, %distance : i16
    affine.store %y, %out[%i] : memref<64xi16>
  }
  return
}

// A long sum is not followed to its start.
// CHECK-LABEL: proved long_sum
func.func @long_sum(%in: memref<1000000xi16>) -> i16 {
  %zero = arith.constant 0 : i16
  %total = affine.for %i = 0 to 1000000 iter_args(%sum = %zero) -> i16 {
    %x = affine.load %in[%i] : memref<1000000xi16>
    %next = arith.addi %sum, %x overflow<nsw> : i16
    affine.yield %next : i16
  }
  return %total : i16
}
