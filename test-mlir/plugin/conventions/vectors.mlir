// Vectors become arrays of rows, shuffles and intrinsics.
// RUN: %pair
// RUN: sh %S/../Inputs/prove-changes.sh %plugin %t/steps '' 'convert-vector-to-llvm convert-to-llvm' before.mlir
// RUN: mlir-opt before.mlir --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts -o after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/llvm.add /llvm.sub /' 's/reduce.smax/reduce.umax/' 's/(masked.store %[0-9a-z]+, %[0-9]+, %arg)6/\17/'
// RUN: %refutes wrong.mlir | FileCheck %s
// CHECK: refuted rows
// CHECK: refuted reduced
// CHECK: refuted masked

// LLVM 22 puts the negative number nearest to zero in the lanes that are off, where it must be minus infinity.
// RUN: mlir-opt maximum.mlir --convert-vector-to-llvm -o maximum.after.mlir
// RUN: %exits 1 cgra-tv check maximum.mlir maximum.after.mlir

//--- before.mlir
func.func @rows(%a: vector<2x3xi32>, %z: vector<i32>) -> (vector<3x2xi32>, vector<i32>) {
  %c = arith.constant dense<[[1, 2, 3], [4, 5, 6]]> : vector<2x3xi32>
  %s = arith.addi %a, %c : vector<2x3xi32>
  %t = vector.transpose %s, [1, 0] : vector<2x3xi32> to vector<3x2xi32>
  return %t, %z : vector<3x2xi32>, vector<i32>
}
func.func @reduced(%v: vector<4xi16>, %f: vector<4xf32>, %m: vector<4xi1>, %a: f32, %i: index) -> (i16, f32, i16) {
  %x = vector.reduction <maxsi>, %v : vector<4xi16> into i16
  %y = vector.mask %m { vector.reduction <add>, %f, %a : vector<4xf32> into f32 } : vector<4xi1> -> f32
  %z = vector.extract %v[%i] : i16 from vector<4xi16>
  return %x, %y, %z : i16, f32, i16
}
func.func @masked(%b: memref<?xf32>, %i: index, %m: vector<4xi1>, %n: vector<4xi1>, %p: vector<4xf32>) {
  %c0 = arith.constant 0 : index
  %v = vector.maskedload %b[%i], %n, %p : memref<?xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %b[%c0], %m, %v : memref<?xf32>, vector<4xi1>, vector<4xf32>
  return
}

//--- maximum.mlir
func.func @f(%v: vector<2xf32>, %m: vector<2xi1>, %a: f32) -> f32 {
  %x = vector.mask %m { vector.reduction <maximumf>, %v, %a : vector<2xf32> into f32 } : vector<2xi1> -> f32
  return %x : f32
}
