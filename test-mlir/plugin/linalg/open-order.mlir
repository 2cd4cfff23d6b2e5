// A later op may multiply in any order, and may reach a division by zero before the assertion of another point.
// RUN: %pair && %verdicts before.mlir after.mlir --timeout 2 | FileCheck %s
// CHECK:      product: unknown: {{.*}}--assume reassociation
// CHECK-NEXT: asserts: unknown

//--- before.mlir
func.func @product(%x: vector<2xf32>, %y: vector<2xf32>, %a: f32) -> f32 {
  %p = arith.mulf %x, %y : vector<2xf32>
  %r = vector.reduction <mul>, %p, %a : vector<2xf32> into f32
  return %r : f32
}
func.func @asserts(%x: memref<2xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %one = arith.constant 1 : i8
  scf.for %i = %c0 to %c2 step %c1 {
    %v = memref.load %x[%i] : memref<2xi8>
    %ok = arith.cmpi ne, %v, %one : i8
    cf.assert %ok, "one"
    %q = arith.divui %one, %v : i8
    memref.store %q, %x[%i] : memref<2xi8>
  }
  return
}

//--- after.mlir
func.func @product(%x: vector<2xf32>, %y: vector<2xf32>, %a: f32) -> f32 {
  %r = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"], kind = #vector.kind<mul>} %x, %y, %a : vector<2xf32>, vector<2xf32> into f32
  return %r : f32
}
func.func @asserts(%x: memref<2xi8>) {
  %one = arith.constant 1 : i8
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : memref<2xi8>) {
  ^bb0(%v: i8):
    %ok = arith.cmpi ne, %v, %one : i8
    cf.assert %ok, "one"
    %q = arith.divui %one, %v : i8
    linalg.yield %q : i8
  }
  return
}
