// The later function may give either zero, whatever other ops the earlier one has.
// RUN: %pair
// RUN: %exits 3 %proves after.mlir | FileCheck %s
// CHECK: reason the later function may choose the sign of a zero

// --approximate changes none of that.
// RUN: sed -i 's/f32/bf16/g' before.mlir after.mlir
// RUN: %exits 3 %proves after.mlir --approximate | FileCheck %s
// RUN: sed -i 's/^  return/  %%root = math.sqrt %%c : bf16\n&/' before.mlir after.mlir
// RUN: %exits 3 %proves after.mlir --approximate | FileCheck %s --check-prefix=TABLES
// TABLES: reason with --approximate, the results that arith.{{.*}} may choose are not modelled

//--- before.mlir
func.func @f(%a: f32, %b: f32, %c: f32) -> (f32, f32) {
  %m = arith.maximumf %a, %b : f32
  %na = arith.cmpf uno, %a, %a : f32
  %nb = arith.cmpf uno, %b, %b : f32
  %s = arith.select %nb, %a, %m : f32
  %r = arith.select %na, %b, %s : f32
  %o = arith.minnumf %c, %c : f32
  return %r, %o : f32, f32
}
//--- after.mlir
func.func @f(%a: f32, %b: f32, %c: f32) -> (f32, f32) {
  %r = arith.maxnumf %a, %b : f32
  return %r, %c : f32, f32
}
