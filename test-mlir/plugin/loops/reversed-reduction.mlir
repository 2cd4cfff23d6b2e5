// A reduction of a dynamic length may run backwards, if nothing in it depends on the order.
// RUN: %pair && %mutate before.mlir after.mlir 's/%%a\[%%i\]/%%a[symbol(%%n) - 1 - %%i]/' && %proves after.mlir

// An overflow flag does, in the later function.
// RUN: %mutate before.mlir flagged.mlir 's/addi %%sum, %%term/& overflow<nsw>/'
// RUN: cgra-tv check flagged.mlir after.mlir --kernel sum
// RUN: %mutate after.mlir both.mlir 's/addi %%sum, %%term/& overflow<nsw>/'
// RUN: %exits 1 cgra-tv check flagged.mlir both.mlir --kernel sum --reproducer failures

// So does a term that takes the sum from it.
// RUN: %mutate before.mlir before.mlir 's/addi %%sum, %%term/subi %%term, %%sum/'
// RUN: %mutate after.mlir after.mlir 's/addi %%sum, %%term/subi %%term, %%sum/' && %refutes after.mlir --kernel sum

//--- before.mlir
func.func @sum(%a: memref<?xi8>, %start: i8) -> i8 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xi8>
  %total = affine.for %i = 0 to %n iter_args(%sum = %start) -> i8 {
    %term = affine.load %a[%i] : memref<?xi8>
    %next = arith.addi %sum, %term : i8
    affine.yield %next : i8
  }
  return %total : i8
}

func.func @range_of_positives(%a: memref<?xi32>, %start: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %n = memref.dim %a, %c0 : memref<?xi32>
  %ends:2 = affine.for %i = 0 to %n iter_args(%low = %start, %high = %zero) -> (i32, i32) {
    %term = affine.load %a[%i] : memref<?xi32>
    %is_positive = arith.cmpi sgt, %term, %zero : i32
    %least = arith.minsi %low, %term : i32
    %lower = arith.select %is_positive, %least, %low : i32
    %is_higher = arith.cmpi sgt, %term, %high : i32
    %higher = arith.select %is_higher, %term, %high : i32
    affine.yield %lower, %higher : i32, i32
  }
  %range = arith.subi %ends#1, %ends#0 : i32
  return %range : i32
}

func.func @greatest_number(%a: memref<?xf32>, %start: f32) -> f32 {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xf32>
  %greatest = affine.for %i = 0 to %n iter_args(%sofar = %start) -> f32 {
    %term = affine.load %a[%i] : memref<?xf32>
    %next = arith.maxnumf %sofar, %term : f32
    affine.yield %next : f32
  }
  return %greatest : f32
}
