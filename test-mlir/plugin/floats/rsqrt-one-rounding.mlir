// rsqrt is 1 over the root. Another last bit is no counterexample, but another function is.
// RUN: %pair
// RUN: %proves after.mlir
// RUN: %exits 3 %proves double.mlir --timeout 10 | FileCheck %s
// CHECK: reason the functions are seen to differ only in the last bits of a library's function
// RUN: %mutate after.mlir square.mlir 's/math.sqrt %%arg0/arith.mulf %%arg0, %%arg0/'
// RUN: %refutes square.mlir

//--- double.mlir
func.func @f(%x: f32) -> f32 {
  %wide = arith.extf %x : f32 to f64
  %one = arith.constant 1.0 : f64
  %root = math.sqrt %wide : f64
  %v = arith.divf %one, %root : f64
  %r = arith.truncf %v : f64 to f32
  return %r : f32
}

//--- before.mlir
func.func @f(%x: f32) -> f32 {
  %v = math.rsqrt %x : f32
  return %v : f32
}
//--- after.mlir
module {
  func.func @f(%arg0: f32) -> f32 {
    %cst = arith.constant 1.000000e+00 : f32
    %0 = math.sqrt %arg0 : f32
    %1 = arith.divf %cst, %0 : f32
    return %1 : f32
  }
}

