// A later op may not gain room, even if its operands are constants or the earlier function has such room elsewhere.
// RUN: %pair && %verdicts before.mlir after.mlir --timeout 5 | FileCheck %s
// CHECK:      const_afn: unknown
// CHECK-NEXT: const_contract: unknown
// CHECK-NEXT: rsqrt: unknown: {{.*}}only bounded, such as this math.rsqrt

//--- before.mlir
func.func @const_afn(%x: f32) -> (f32, f32) {
  %c = arith.constant 1.5 : f32
  %e = math.exp %c : f32
  %f = math.sin %x fastmath<afn> : f32
  return %e, %f : f32, f32
}
func.func @const_contract(%x: f32) -> f32 {
  %c = arith.constant 0.1 : f32
  %e = arith.mulf %c, %c : f32
  %f = arith.addf %x, %e fastmath<contract> : f32
  return %f : f32
}
func.func @rsqrt(%x: f32) -> f32 {
  %c = arith.constant 1.0 : f32
  %e = math.sqrt %x : f32
  %f = arith.divf %c, %e : f32
  return %f : f32
}

//--- after.mlir
func.func @const_afn(%x: f32) -> (f32, f32) {
  %c = arith.constant 1.5 : f32
  %e = math.exp %c fastmath<afn> : f32
  %f = math.sin %x fastmath<afn> : f32
  return %e, %f : f32, f32
}
func.func @const_contract(%x: f32) -> f32 {
  %c = arith.constant 0.1 : f32
  %e = arith.mulf %c, %c fastmath<contract> : f32
  %f = arith.addf %x, %e fastmath<contract> : f32
  return %f : f32
}
func.func @rsqrt(%x: f32) -> f32 {
  %f = math.rsqrt %x : f32
  return %f : f32
}
