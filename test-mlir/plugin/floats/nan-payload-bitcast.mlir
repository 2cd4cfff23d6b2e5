// Conversions may hand on the payload of a NaN, so upstream's folding of them is no miscompilation.
// RUN: %pair
// RUN: %exits 3 %proves after.mlir --timeout 10 | FileCheck %s
// CHECK: reason the functions are seen to differ only where the earlier one may have several results

//--- before.mlir
func.func @f(%x: f16) -> i16 {
  %a = arith.extf %x : f16 to f32
  %b = arith.truncf %a : f32 to f16
  %r = arith.bitcast %b : f16 to i16
  return %r : i16
}
//--- after.mlir
module {
  func.func @f(%arg0: f16) -> i16 {
    %0 = arith.bitcast %arg0 : f16 to i16
    return %0 : i16
  }
}

