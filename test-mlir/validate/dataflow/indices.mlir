// The validator finds indices in the terms of the semantics, and the lowering in its ops. They need not agree on which
// values those are.
// RUN: cgra-opt %s --split-input-file --cgra-dataflow --validate-each -o /dev/null

// A kernel that tests an index against the wrong bound is refuted.
// RUN: rm -rf %t && mkdir %t && cd %t && csplit --quiet %s '/^.. -----/' '{*}'
// RUN: cgra-opt xx01 --cgra-dataflow -o right.mlir
// RUN: %mutate right.mlir wrong.mlir 's/-d0 \+ 5/-d0 + 4/'
// RUN: %exits 1 cgra-tv check xx01 wrong.mlir | grep -F 'out[5]'

// Each kind of division, of an index that may be negative.
func.func @divisions(%in: memref<8xi16>, %out: memref<12xi16>) {
  %three = arith.constant 3 : index
  %five = arith.constant 5 : index
  affine.for %x = 0 to 12 {
    %a = affine.load %in[(%x - 5) floordiv 3 + 2] : memref<8xi16>
    %b = affine.load %in[(%x - 5) ceildiv 2 + 2] : memref<8xi16>
    %c = affine.load %in[(%x - 5) mod 4] : memref<8xi16>
    %shifted = arith.subi %x, %five : index
    %quotient = arith.floordivsi %shifted, %three : index
    %at = arith.addi %quotient, %three : index
    %d = memref.load %in[%at] : memref<8xi16>
    %ab = arith.subi %a, %b : i16
    %cd = arith.xori %c, %d : i16
    %r = arith.addi %ab, %cd : i16
    affine.store %r, %out[%x] : memref<12xi16>
  }
  return
}

// -----

// A bound that is a cast of a word.
func.func @cast_bound(%in: memref<12xi16>, %out: memref<12xi16>) {
  %word = arith.constant 5 : i16
  %bound = arith.index_cast %word : i16 to index
  affine.for %x = 0 to 12 {
    %a = affine.load %in[%x] : memref<12xi16>
    %is_left = arith.cmpi slt, %x, %bound : index
    %is_middle = arith.cmpi eq, %x, %bound : index
    %b = arith.select %is_left, %a, %word : i16
    %r = arith.select %is_middle, %a, %b : i16
    affine.store %r, %out[%x] : memref<12xi16>
  }
  return
}

// -----

// Tables whose sizes are no powers of two: one of narrow entries, one that is all alike, and one that data may miss.
memref.global "private" constant @grid : memref<3x3xi8> = dense<[[1, 2, 3], [4, 5, 6], [7, 8, 9]]>
memref.global "private" constant @alike : memref<9xi8> = dense<7>
memref.global "private" constant @short : memref<5xi8> = dense<[3, 1, 4, 1, 5]>
func.func @tables(%in: memref<9xi8>, %out: memref<9xi8>) {
  %grid = memref.get_global @grid : memref<3x3xi8>
  %alike = memref.get_global @alike : memref<9xi8>
  %short = memref.get_global @short : memref<5xi8>
  affine.for %x = 0 to 9 {
    %a = affine.load %in[%x] : memref<9xi8>
    %b = affine.load %grid[%x floordiv 3, %x mod 3] : memref<3x3xi8>
    %c = affine.load %alike[%x] : memref<9xi8>
    %at = arith.index_castui %a : i8 to index
    %d = memref.load %short[%at] : memref<5xi8>
    %bc = arith.addi %b, %c : i8
    %r = arith.xori %bc, %d : i8
    affine.store %r, %out[%x] : memref<9xi8>
  }
  return
}

// -----

// A statement loads one element at two times, so its subscripts do not tell which read a load is.
func.func @twice(%in: memref<8x8xi16>, %out: memref<8xi16>) {
  affine.for %y = 0 to 8 {
    %old = affine.load %out[%y] : memref<8xi16>
    affine.for %x = 0 to 8 {
      %a = affine.load %in[%y, %x] : memref<8x8xi16>
      %sum = affine.load %out[%y] : memref<8xi16>
      %next = arith.addi %sum, %a : i16
      affine.store %next, %out[%y] : memref<8xi16>
    }
    %new = affine.load %out[%y] : memref<8xi16>
    %r = arith.subi %new, %old : i16
    affine.store %r, %out[%y] : memref<8xi16>
  }
  return
}

// -----

// A division by data is undefined for 0, where the fabric may give anything.
func.func @by_data(%in: memref<8xi4>, %out: memref<7xi4>) {
  affine.for %x = 0 to 7 {
    %a = affine.load %in[%x] : memref<8xi4>
    %b = affine.load %in[%x + 1] : memref<8xi4>
    %r = arith.floordivsi %a, %b : i4
    affine.store %r, %out[%x] : memref<7xi4>
  }
  return
}

// -----

// An extremum gives the fabric's NaN, and a neutral element goes through the fabric's unit.
func.func @floats(%in: memref<8xbf16>, %out: memref<7xbf16>) {
  %one = arith.constant 1.0 : bf16
  affine.for %x = 0 to 7 {
    %a = affine.load %in[%x] : memref<8xbf16>
    %b = affine.load %in[%x + 1] : memref<8xbf16>
    %same = arith.mulf %a, %one : bf16
    %greater = arith.maximumf %same, %b : bf16
    %lesser = arith.minnumf %a, %b : bf16
    %gap = arith.subf %greater, %lesser : bf16
    %is_wide = arith.cmpf ugt, %gap, %one : bf16
    %r = arith.select %is_wide, %gap, %greater : bf16
    affine.store %r, %out[%x] : memref<7xbf16>
  }
  return
}
