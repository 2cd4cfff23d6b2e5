// The flags of a reduction are about its active lanes, even a lone one, and not about the value that it starts from.
// RUN: %pair && %verdicts before.mlir after.mlir --timeout 5 | FileCheck %s
// CHECK:      masked_maxnumf: refuted
// CHECK-NEXT: masked_maximumf: refuted
// CHECK-NEXT: lone: refuted

//--- before.mlir
func.func @masked_maxnumf(%v: vector<2xf32>, %m: vector<2xi1>) -> f32 {
  %r = vector.mask %m { vector.reduction <maxnumf>, %v fastmath<nnan> : vector<2xf32> into f32 } : vector<2xi1> -> f32
  return %r : f32
}
func.func @masked_maximumf(%v: vector<2xf32>, %m: vector<2xi1>) -> f32 {
  %r = vector.mask %m { vector.reduction <maximumf>, %v fastmath<ninf> : vector<2xf32> into f32 } : vector<2xi1> -> f32
  return %r : f32
}
func.func @lone(%v: vector<1xf32>) -> f32 {
  %r = vector.extract %v[0] : f32 from vector<1xf32>
  return %r : f32
}

//--- after.mlir
func.func @masked_maxnumf(%v: vector<2xf32>, %m: vector<2xi1>) -> f32 {
  %r = vector.mask %m { vector.reduction <maxnumf>, %v fastmath<nnan> : vector<2xf32> into f32 } : vector<2xi1> -> f32
  %any = vector.reduction <or>, %m : vector<2xi1> into i1
  %c = arith.constant 7.0 : f32
  %s = arith.select %any, %c, %r : f32
  return %s : f32
}
func.func @masked_maximumf(%v: vector<2xf32>, %m: vector<2xi1>) -> f32 {
  %r = vector.mask %m { vector.reduction <maximumf>, %v fastmath<ninf> : vector<2xf32> into f32 } : vector<2xi1> -> f32
  %any = vector.reduction <or>, %m : vector<2xi1> into i1
  %c = arith.constant 7.0 : f32
  %s = arith.select %any, %c, %r : f32
  return %s : f32
}
func.func @lone(%v: vector<1xf32>) -> f32 {
  %r = vector.reduction <maximumf>, %v fastmath<nnan> : vector<1xf32> into f32
  return %r : f32
}
