// A named op means what its name and attributes define, and what a generic op spells out.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/arith.extui %a/arith.extsi %a/' 's/w \* 2 \+ k \* 3/w * 3 + k * 2/'
// RUN: %refutes wrong.mlir | FileCheck %s
// CHECK-DAG: refuted product
// CHECK-DAG: refuted window

// Canonicalisation hoists a constant out of the region, which still computes the same.
// RUN: mlir-opt before.mlir --canonicalize --mlir-print-op-generic -o generic.mlir && %proves generic.mlir

// A region that is at odds with the name has no one meaning, and nor have stale maps.
// RUN: %mutate generic.mlir other.mlir 's/arith.extui/arith.extsi/'
// RUN: %exits 3 %proves other.mlir | FileCheck %s --check-prefix=REGION
// REGION: the region of this linalg.matmul does not compute what its name says
// RUN: %mutate generic.mlir stale.mlir 's/strides = dense<2>/strides = dense<1>/'
// RUN: %exits 3 %proves stale.mlir | FileCheck %s --check-prefix=MAPS
// MAPS: the memoized indexing maps of this linalg.pooling_nwc_max are not those of its attributes

// The definition of an op need not exist for the types of a region that is written by hand.
// RUN: %mutate generic.mlir undefined.mlir 's/linalg.add/linalg.div_unsigned/'
// RUN: %exits 3 %proves undefined.mlir | FileCheck %s --check-prefix=TYPES
// TYPES: the region of this linalg.div_unsigned does not compute what its name says

//--- before.mlir
func.func @product(%x: tensor<2x2xi8>, %y: tensor<2x2xi8>, %z: tensor<2x2xi16>) -> tensor<2x2xi16> {
  %r = linalg.matmul
    indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>]
    {cast = #linalg.type_fn<cast_unsigned>}
    ins(%x, %y : tensor<2x2xi8>, tensor<2x2xi8>) outs(%z : tensor<2x2xi16>) -> tensor<2x2xi16>
  return %r : tensor<2x2xi16>
}
func.func @window(%x: tensor<1x6x1xi8>, %k: tensor<2xi8>, %z: tensor<1x2x1xi8>) -> tensor<1x2x1xi8> {
  %r = linalg.pooling_nwc_max {strides = dense<2> : tensor<1xi64>, dilations = dense<3> : tensor<1xi64>}
    ins(%x, %k : tensor<1x6x1xi8>, tensor<2xi8>) outs(%z : tensor<1x2x1xi8>) -> tensor<1x2x1xi8>
  return %r : tensor<1x2x1xi8>
}
func.func @pointwise(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = linalg.reciprocal ins(%x : tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  %r = linalg.add ins(%x, %y : tensor<4xf32>, tensor<4xf32>) outs(%x : tensor<4xf32>) -> tensor<4xf32>
  return %r : tensor<4xf32>
}

//--- after.mlir
func.func @product(%x: tensor<2x2xi8>, %y: tensor<2x2xi8>, %z: tensor<2x2xi16>) -> tensor<2x2xi16> {
  %r = linalg.generic {
    indexing_maps = [affine_map<(k, m, n) -> (k, m)>, affine_map<(k, m, n) -> (k, n)>, affine_map<(k, m, n) -> (m, n)>],
    iterator_types = ["reduction", "parallel", "parallel"]}
    ins(%x, %y : tensor<2x2xi8>, tensor<2x2xi8>) outs(%z : tensor<2x2xi16>) {
  ^bb0(%a: i8, %b: i8, %total: i16):
    %p = arith.extui %a : i8 to i16
    %q = arith.extui %b : i8 to i16
    %m = arith.muli %p, %q : i16
    %s = arith.addi %m, %total : i16
    linalg.yield %s : i16
  } -> tensor<2x2xi16>
  return %r : tensor<2x2xi16>
}
func.func @window(%x: tensor<1x6x1xi8>, %k: tensor<2xi8>, %z: tensor<1x2x1xi8>) -> tensor<1x2x1xi8> {
  %r = linalg.generic {
    indexing_maps = [affine_map<(w, k) -> (0, w * 2 + k * 3, 0)>, affine_map<(w, k) -> (k)>, affine_map<(w, k) -> (0, w, 0)>],
    iterator_types = ["parallel", "reduction"]}
    ins(%x, %k : tensor<1x6x1xi8>, tensor<2xi8>) outs(%z : tensor<1x2x1xi8>) {
  ^bb0(%a: i8, %unused: i8, %total: i8):
    %s = arith.maxsi %total, %a : i8
    linalg.yield %s : i8
  } -> tensor<1x2x1xi8>
  return %r : tensor<1x2x1xi8>
}
func.func @pointwise(%x: tensor<4xf32>) -> tensor<4xf32> {
  %one = arith.constant dense<1.0> : tensor<4xf32>
  %y = arith.divf %one, %x : tensor<4xf32>
  %r = arith.addf %x, %y : tensor<4xf32>
  return %r : tensor<4xf32>
}
