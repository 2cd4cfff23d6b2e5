// An op that writes a tensor leaves the old one as it was, for whatever still reads it.
// RUN: %pair && %proves after.mlir

//--- before.mlir
// The input is the output, reversed.
func.func @input(%x: tensor<2xi8>) -> tensor<2xi8> {
  %own = arith.addi %x, %x : tensor<2xi8>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (1 - i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]}
    ins(%own : tensor<2xi8>) outs(%own : tensor<2xi8>) {
  ^bb0(%a: i8, %b: i8):
    %s = arith.xori %a, %b : i8
    linalg.yield %s : i8
  } -> tensor<2xi8>
  return %r : tensor<2xi8>
}
// The body reads the output by itself.
func.func @body(%x: tensor<2xi8>) -> tensor<2xi8> {
  %c1 = arith.constant 1 : index
  %own = arith.addi %x, %x : tensor<2xi8>
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%own : tensor<2xi8>) {
  ^bb0(%b: i8):
    %i = linalg.index 0 : index
    %other = arith.subi %c1, %i : index
    %a = tensor.extract %own[%other] : tensor<2xi8>
    %s = arith.xori %a, %b : i8
    linalg.yield %s : i8
  } -> tensor<2xi8>
  return %r : tensor<2xi8>
}
func.func @masked(%x: tensor<2xi8>, %v: vector<2xi8>, %mask: vector<2xi1>) -> tensor<2xi8> {
  %c0 = arith.constant 0 : index
  %own = arith.addi %x, %x : tensor<2xi8>
  %r = vector.mask %mask { vector.transfer_write %v, %own[%c0] : vector<2xi8>, tensor<2xi8> } : vector<2xi1> -> tensor<2xi8>
  return %own : tensor<2xi8>
}

//--- after.mlir
func.func @input(%x: tensor<2xi8>) -> tensor<2xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %own = arith.addi %x, %x : tensor<2xi8>
  %a = tensor.extract %own[%c0] : tensor<2xi8>
  %b = tensor.extract %own[%c1] : tensor<2xi8>
  %s = arith.xori %a, %b : i8
  %r = tensor.splat %s : tensor<2xi8>
  return %r : tensor<2xi8>
}
func.func @body(%x: tensor<2xi8>) -> tensor<2xi8> {
  %r = call @input(%x) : (tensor<2xi8>) -> tensor<2xi8>
  return %r : tensor<2xi8>
}
func.func @masked(%x: tensor<2xi8>, %v: vector<2xi8>, %mask: vector<2xi1>) -> tensor<2xi8> {
  %own = arith.addi %x, %x : tensor<2xi8>
  return %own : tensor<2xi8>
}
