// Folding a subview with dynamic offsets, sizes and strides into its accesses.
// RUN: %pair && mlir-opt before.mlir --fold-memref-alias-ops -o after.mlir && not grep subview after.mlir
// RUN: %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/d0 \* s1 \+ s0/d0 + s0/' && %refutes wrong.mlir --kernel loop
// RUN: %mutate after.mlir wrong.mlir 's/s0 \+ s1 \* s2/s0 + s1/' && %refutes wrong.mlir --kernel load

// The subscript of a unit axis is 0, so it may go to any axis.
// RUN: %mutate after.mlir unit.mlir 's/\[%%arg3, %%arg14, %%arg9\]/[%%arg3, %%arg16, %%arg8]/' && %proves unit.mlir --kernel load

//--- before.mlir
func.func @load(%m: memref<?x?x?x?x?x?xf32>, %o0: index, %o1: index, %o2: index, %o3: index, %o4: index, %o5: index, %s0: index, %s1: index, %s2: index, %s3: index, %s4: index, %s5: index, %i: index, %j: index, %k: index, %l: index) -> f32 {
  %v = memref.subview %m[%o0, %o1, %o2, %o3, %o4, %o5] [4, 1, 1, 4, 1, 1] [%s0, %s1, %s2, %s3, %s4, %s5] : memref<?x?x?x?x?x?xf32> to memref<4x1x4x1xf32, strided<[?, ?, ?, ?], offset: ?>>
  %x = memref.load %v[%i, %j, %k, %l] : memref<4x1x4x1xf32, strided<[?, ?, ?, ?], offset: ?>>
  return %x : f32
}

func.func @store(%m: memref<?x?x?x?x?x?xf32>, %o0: index, %o1: index, %o2: index, %o3: index, %o4: index, %o5: index, %s0: index, %s1: index, %s2: index, %s3: index, %s4: index, %s5: index, %i: index, %j: index, %k: index, %a: index, %b: index, %c: index, %x: f32) {
  %v = memref.subview %m[%o0, %o1, %o2, %o3, %o4, %o5] [%a, 1, 1, %b, 1, %c] [%s0, %s1, %s2, %s3, %s4, %s5] : memref<?x?x?x?x?x?xf32> to memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>
  memref.store %x, %v[%i, %j, %k] : memref<?x?x?xf32, strided<[?, ?, ?], offset: ?>>
  return
}

func.func @loop(%m: memref<?x?xi32>, %o0: index, %o1: index, %s0: index, %a: index) -> i32 {
  %z = arith.constant 0 : i32
  %v = memref.subview %m[%o0, %o1] [%a, 1] [%s0, 1] : memref<?x?xi32> to memref<?xi32, strided<[?], offset: ?>>
  %r = affine.for %i = 0 to %a iter_args(%s = %z) -> i32 {
    %x = memref.load %v[%i] : memref<?xi32, strided<[?], offset: ?>>
    %n = arith.addi %s, %x : i32
    affine.yield %n : i32
  }
  return %r : i32
}
