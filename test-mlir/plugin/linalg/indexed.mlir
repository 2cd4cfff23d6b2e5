// Lanes whose places come from data, against scalar accesses.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/%x\[%c1, %c0\]/%x[%c0, %c1]/' 's/%next = arith.select %first, %c1, %c0/%next = arith.select %first, %c1, %c1/'
// RUN: %refutes wrong.mlir | FileCheck %s
// CHECK-DAG: refuted gather
// CHECK-DAG: refuted expand

// Two lanes of a scatter at one index are undefined behaviour, and two stores are not.
// RUN: %exits 1 cgra-tv check after.mlir before.mlir --reproducer failures | FileCheck %s --check-prefix=TWICE
// TWICE: refuted scatter

//--- before.mlir
func.func @gather(%x: tensor<2x3xi8>, %other: vector<2xi8>) -> vector<2xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %offsets = arith.constant dense<[2, 99]> : vector<2xi32>
  %mask = arith.constant dense<[true, false]> : vector<2xi1>
  %r = vector.gather %x[%c0, %c1] [%offsets], %mask, %other : tensor<2x3xi8>, vector<2xi32>, vector<2xi1>, vector<2xi8> into vector<2xi8>
  return %r : vector<2xi8>
}
func.func @expand(%m: memref<2xi8>, %mask: vector<2xi1>, %other: vector<2xi8>) -> vector<2xi8> {
  %c0 = arith.constant 0 : index
  %r = vector.expandload %m[%c0], %mask, %other : memref<2xi8>, vector<2xi1>, vector<2xi8> into vector<2xi8>
  return %r : vector<2xi8>
}
func.func @scatter(%m: memref<4xi8>, %offsets: vector<2xindex>, %v: vector<2xi8>) {
  %c0 = arith.constant 0 : index
  %all = arith.constant dense<true> : vector<2xi1>
  vector.scatter %m[%c0] [%offsets], %all, %v : memref<4xi8>, vector<2xindex>, vector<2xi1>, vector<2xi8>
  return
}

//--- after.mlir
func.func @gather(%x: tensor<2x3xi8>, %other: vector<2xi8>) -> vector<2xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %e = tensor.extract %x[%c1, %c0] : tensor<2x3xi8>
  %r = vector.insert %e, %other[0] : i8 into vector<2xi8>
  return %r : vector<2xi8>
}
func.func @expand(%m: memref<2xi8>, %mask: vector<2xi1>, %other: vector<2xi8>) -> vector<2xi8> {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %first = vector.extract %mask[0] : i1 from vector<2xi1>
  %next = arith.select %first, %c1, %c0 : index
  %x = memref.load %m[%c0] : memref<2xi8>
  %y = memref.load %m[%next] : memref<2xi8>
  %both = vector.from_elements %x, %y : vector<2xi8>
  %r = arith.select %mask, %both, %other : vector<2xi1>, vector<2xi8>
  return %r : vector<2xi8>
}
func.func @scatter(%m: memref<4xi8>, %offsets: vector<2xindex>, %v: vector<2xi8>) {
  %i:2 = vector.to_elements %offsets : vector<2xindex>
  %x:2 = vector.to_elements %v : vector<2xi8>
  memref.store %x#1, %m[%i#1] : memref<4xi8>
  memref.store %x#0, %m[%i#0] : memref<4xi8>
  return
}
