// A proof that would hold only because the earlier function computes nothing is no proof.
// RUN: rm -rf %t && split-file %s %t && cd %t
// RUN: %mutate before.mlir after.mlir 's/^  return/  %%changed = arith.constant 0 : i8\n&/'
// RUN: %exits 3 cgra-tv check before.mlir after.mlir | FileCheck %s
// CHECK: proved silent
// CHECK-NEXT: note: writes nothing and returns nothing, so there is nothing to compare
// CHECK: unknown never_defined
// CHECK: reason the earlier function's behaviour is always undefined
// CHECK: unknown only_poison
// CHECK: reason every result of the earlier function is always poison
// CHECK: proved some_poison
// CHECK: unknown never_written
// CHECK: reason every result of the earlier function is always poison
// CHECK: unknown divides_by_zero
// CHECK: reason the earlier function's behaviour is always undefined
// CHECK: unknown no_model

// An unchanged function passes, whatever it holds.
// RUN: cgra-tv check before.mlir before.mlir

// RUN: %exits 3 cgra-tv compile before.mlir --kernel never_defined -o out | FileCheck %s --check-prefix=COMPILED
// COMPILED: every output of the earlier design is always undefined

//--- before.mlir
func.func @silent(%a: i16) {
  return
}
func.func @never_defined(%a: i16) -> i16 {
  %zero = arith.constant 0 : i16
  %r = arith.divui %a, %zero : i16
  return %r : i16
}
func.func @only_poison(%a: i16) -> i16 {
  %far = arith.constant 16 : i16
  %r = arith.shli %a, %far : i16
  return %r : i16
}
func.func @some_poison(%a: i16) -> (i16, i16) {
  %r = ub.poison : i16
  return %r, %a : i16, i16
}
func.func @never_written(%a: memref<1000000xi16>, %b: memref<1000000xi16>) {
  %new = memref.alloc() : memref<1000000xi16>
  affine.for %i = 0 to 1000000 {
    %x = affine.load %new[%i] : memref<1000000xi16>
    %y = affine.load %a[%i] : memref<1000000xi16>
    %sum = arith.addi %x, %y : i16
    affine.store %sum, %b[%i] : memref<1000000xi16>
  }
  return
}
func.func @divides_by_zero(%a: memref<1000000xi16>) {
  affine.for %i = 0 to 1000000 {
    %x = affine.load %a[%i] : memref<1000000xi16>
    %zero = arith.subi %x, %x : i16
    %quotient = arith.divui %x, %zero : i16
    affine.store %quotient, %a[%i] : memref<1000000xi16>
  }
  return
}
func.func @no_model(%t: vector<[4]xi16>) -> vector<[4]xi16> {
  return %t : vector<[4]xi16>
}
