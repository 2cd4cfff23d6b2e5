// A loop nest that cannot be compiled is refused at its line.
// RUN: %exits 2 cgra-opt %s --split-input-file --cgra-dataflow | FileCheck %s --implicit-check-not=error:

// By itself, each gives compile the status 2, and leaves nothing behind.
// RUN: rm -rf %t && mkdir %t && cd %t && csplit --quiet %s '/^.. -----/' '{*}'
// RUN: for part in xx*; do %exits 2 cgra-tv compile $part -o out || exit 1; done
// RUN: test ! -e out

// A bound that depends on data.
// CHECK: .mlir:[[#@LINE+5]]:{{[0-9]+}}: error: a loop needs {{.*}} bounds that are affine
func.func @k(%count: i16, %out: memref<8xi16>) {
  %zero = arith.constant 0 : index
  %one = arith.constant 1 : index
  %end = arith.index_cast %count : i16 to index
  scf.for %x = %zero to %end step %one {
    memref.store %count, %out[%x] : memref<8xi16>
  }
  return
}

// -----

// A dynamic shape.
// CHECK: .mlir:[[#@LINE+1]]:{{[0-9]+}}: error: the type memref<?xi16> is not supported
func.func @k(%in: memref<?xi16>) {
  return
}

// -----

// Elements wider than 64 bits.
// CHECK: .mlir:[[#@LINE+1]]:{{[0-9]+}}: error: the type memref<8xi128> is not supported
func.func @k(%in: memref<8xi128>) {
  return
}

// -----

// A layout.
// CHECK: .mlir:[[#@LINE+1]]:{{[0-9]+}}: error: the type memref<8xi16, strided<[2]>> is not supported
func.func @k(%in: memref<8xi16, strided<[2]>>) {
  return
}

// -----

// A copy.
// CHECK: .mlir:[[#@LINE+2]]:{{[0-9]+}}: error: memref.copy is not supported
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  memref.copy %in, %out : memref<8xi16> to memref<8xi16>
  return
}

// -----

// An access past the end.
// CHECK: .mlir:[[#@LINE+3]]:{{[0-9]+}}: error: this access reaches outside in
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  affine.for %x = 0 to 8 {
    %a = affine.load %in[%x + 1] : memref<8xi16>
    affine.store %a, %out[%x] : memref<8xi16>
  }
  return
}

// -----

// An index that might wrap.
// CHECK: .mlir:[[#@LINE+3]]:{{[0-9]+}}: error: an index must be affine in the loops, and below 2^40
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  affine.for %x = 0 to 8 {
    %i = affine.apply affine_map<(d0) -> (d0 * 1099511627776)>(%x)
    %a = arith.index_cast %i : index to i16
    affine.store %a, %out[%x] : memref<8xi16>
  }
  return
}

// -----

// A global that may change.
// CHECK: .mlir:[[#@LINE+3]]:{{[0-9]+}}: error: a global must be constant
memref.global "private" @table : memref<8xi16> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  %table = memref.get_global @table : memref<8xi16>
  affine.for %x = 0 to 8 {
    %a = affine.load %in[%x] : memref<8xi16>
    affine.store %a, %out[%x] : memref<8xi16>
  }
  return
}

// -----

// A store to a table.
// CHECK: .mlir:[[#@LINE+6]]:{{[0-9]+}}: error: a table cannot be written
memref.global "private" constant @table : memref<8xi16> = dense<[1, 2, 3, 4, 5, 6, 7, 8]>
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  %table = memref.get_global @table : memref<8xi16>
  affine.for %x = 0 to 8 {
    %a = affine.load %in[%x] : memref<8xi16>
    affine.store %a, %table[%x] : memref<8xi16>
  }
  return
}

// -----

// A read of what was never written.
// CHECK: .mlir:[[#@LINE+4]]:{{[0-9]+}}: error: scratch[0] is read before it is written
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  %scratch = memref.alloc() : memref<8xi16>
  affine.for %x = 0 to 8 {
    %a = affine.load %scratch[%x] : memref<8xi16>
    affine.store %a, %out[%x] : memref<8xi16>
  }
  return
}

// -----

// A returned argument.
// CHECK: .mlir:[[#@LINE+2]]:{{[0-9]+}}: error: a returned memref must be allocated here, and returned once
func.func @k(%in: memref<8xi16>) -> memref<8xi16> {
  return %in : memref<8xi16>
}

// -----

// A loop that carries a memref.
// CHECK: .mlir:[[#@LINE+2]]:{{[0-9]+}}: error: a loop cannot carry a memref
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  %last = affine.for %x = 0 to 8 iter_args(%m = %in) -> memref<8xi16> {
    affine.yield %m : memref<8xi16>
  }
  return
}

// -----

// Too many iterations.
// CHECK: .mlir:[[#@LINE+3]]:{{[0-9]+}}: error: the nest has more than 16 loops or 2^32 iterations
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  affine.for %x = 0 to 8 {
    affine.for %i = 0 to 1000000000 {
      %a = affine.load %in[%x] : memref<8xi16>
      affine.store %a, %out[%x] : memref<8xi16>
    }
  }
  return
}

// -----

// A store whose subscripts overlap.
// CHECK: .mlir:[[#@LINE+5]]:{{[0-9]+}}: error: the subscripts of a store must be linear, and must not overlap
func.func @k(%in: memref<8xi16>, %out: memref<15xi16>) {
  affine.for %x = 0 to 8 {
    affine.for %i = 0 to 8 {
      %a = affine.load %in[%x] : memref<8xi16>
      affine.store %a, %out[%x + %i] : memref<15xi16>
    }
  }
  return
}

// -----

// A quotient of a sum that is wider than a word.
// CHECK: .mlir:[[#@LINE+5]]:{{[0-9]+}}: error: a sum of several indices can be divided only if it fits 16 bits
func.func @k(%out: memref<4000x4000xi16>) {
  affine.for %x = 0 to 4000 {
    affine.for %i = 0 to 4000 {
      %quotient = affine.apply affine_map<(d0, d1) -> ((d0 * 17 + d1 * 15) floordiv 37)>(%x, %i)
      %a = arith.index_cast %quotient : index to i16
      affine.store %a, %out[%x, %i] : memref<4000x4000xi16>
    }
  }
  return
}

// -----

// Neither an argument nor a result.
// CHECK: .mlir:[[#@LINE+1]]:{{[0-9]+}}: error: an application needs an argument or a result
func.func @k() {
  affine.for %x = 0 to 8 {
  }
  return
}

// -----

// Two stores, of which each is the last for some of the other's elements.
// CHECK: .mlir:[[#@LINE+4]]:{{[0-9]+}}: error: this store and another overwrite each other's elements
func.func @k(%in: memref<8xi16>, %out: memref<8xi16>) {
  affine.for %x = 0 to 8 {
    %a = affine.load %in[%x] : memref<8xi16>
    affine.store %a, %out[%x] : memref<8xi16>
    affine.store %a, %out[7 - %x] : memref<8xi16>
  }
  return
}
