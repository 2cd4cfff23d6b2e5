// Sizes that disagree are undefined behaviour: the earlier function may rely on them, and the later may not add a need.
// RUN: %pair && %proves after.mlir
// RUN: %exits 1 cgra-tv check after.mlir before.mlir --reproducer failures | FileCheck %s
// CHECK-DAG: refuted same_size
// CHECK-DAG: refuted whole_tiles

// An output keeps what is not written: elements that its map misses, and all of them if another loop is empty.
// RUN: %mutate after.mlir wrong.mlir 's/outs\(%init :/outs(%empty :/' && %refutes wrong.mlir | FileCheck %s --check-prefix=KEPT
// KEPT-DAG: refuted diagonal
// KEPT-DAG: refuted last

//--- before.mlir
func.func @same_size(%x: tensor<?xi8>, %y: tensor<?xi8>) -> index {
  %c0 = arith.constant 0 : index
  %r = linalg.copy ins(%x : tensor<?xi8>) outs(%y : tensor<?xi8>) -> tensor<?xi8>
  %n = tensor.dim %r, %c0 : tensor<?xi8>
  return %n : index
}
func.func @whole_tiles(%x: tensor<?xi8>, %y: tensor<?x4xi8>) -> index {
  %c0 = arith.constant 0 : index
  %r = linalg.pack %x inner_dims_pos = [0] inner_tiles = [4] into %y : tensor<?xi8> -> tensor<?x4xi8>
  %n = tensor.dim %x, %c0 : tensor<?xi8>
  return %n : index
}
func.func @diagonal(%x: i8, %init: tensor<2x2xi8>) -> tensor<2x2xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = tensor.insert %x into %init[%c0, %c0] : tensor<2x2xi8>
  %r = tensor.insert %x into %first[%c1, %c1] : tensor<2x2xi8>
  return %r : tensor<2x2xi8>
}
func.func @last(%x: tensor<0xi8>, %init: tensor<i8>) -> tensor<i8> {
  return %init : tensor<i8>
}

//--- after.mlir
func.func @same_size(%x: tensor<?xi8>, %y: tensor<?xi8>) -> index {
  %c0 = arith.constant 0 : index
  %n = tensor.dim %x, %c0 : tensor<?xi8>
  return %n : index
}
func.func @whole_tiles(%x: tensor<?xi8>, %y: tensor<?x4xi8>) -> index {
  %c0 = arith.constant 0 : index
  %c4 = arith.constant 4 : index
  %tiles = tensor.dim %y, %c0 : tensor<?x4xi8>
  %n = arith.muli %tiles, %c4 : index
  return %n : index
}
func.func @diagonal(%x: i8, %init: tensor<2x2xi8>) -> tensor<2x2xi8> {
  %empty = tensor.empty() : tensor<2x2xi8>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i, i)>], iterator_types = ["parallel"]} outs(%init : tensor<2x2xi8>) {
  ^bb0(%unused: i8):
    linalg.yield %x : i8
  } -> tensor<2x2xi8>
  return %r : tensor<2x2xi8>
}
func.func @last(%x: tensor<0xi8>, %init: tensor<i8>) -> tensor<i8> {
  %empty = tensor.empty() : tensor<i8>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
    ins(%x : tensor<0xi8>) outs(%init : tensor<i8>) {
  ^bb0(%a: i8, %unused: i8):
    linalg.yield %a : i8
  } -> tensor<i8>
  return %r : tensor<i8>
}
