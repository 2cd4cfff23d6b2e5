// The order of a later op's points also shows through strides that its types hide, prints, and overlapping arguments.
// RUN: %pair && %verdicts before.mlir after.mlir --timeout 5 | FileCheck %s
// CHECK:      folded_cast: unknown
// CHECK-NEXT: folded_dyn: unknown
// CHECK-NEXT: prints: unknown
// CHECK-NEXT: softmax_overlap: unknown

//--- before.mlir
func.func @folded_cast(%x: memref<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %l = memref.alloca() : memref<4xi32>
  %z = memref.reinterpret_cast %l to offset: [0], sizes: [4], strides: [0] : memref<4xi32> to memref<4xi32, strided<[0]>>
  %w = memref.cast %z : memref<4xi32, strided<[0]>> to memref<4xi32, strided<[?]>>
  scf.for %i = %c0 to %c4 step %c1 {
    %v = memref.load %x[%i] : memref<4xi32>
    memref.store %v, %w[%i] : memref<4xi32, strided<[?]>>
  }
  %r = memref.load %l[%c0] : memref<4xi32>
  return %r : i32
}
func.func @folded_dyn(%x: memref<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %l = memref.alloca() : memref<4xi32>
  %w = memref.reinterpret_cast %l to offset: [0], sizes: [4], strides: [%c0] : memref<4xi32> to memref<4xi32, strided<[?]>>
  scf.for %i = %c0 to %c4 step %c1 {
    %v = memref.load %x[%i] : memref<4xi32>
    memref.store %v, %w[%i] : memref<4xi32, strided<[?]>>
  }
  %r = memref.load %l[%c0] : memref<4xi32>
  return %r : i32
}
func.func @prints(%x: memref<4xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  scf.for %i = %c0 to %c4 step %c1 {
    %v = memref.load %x[%i] : memref<4xi32>
    vector.print %v : i32
  }
  return
}
func.func @softmax_overlap(%x: memref<2xf32>, %y: memref<2xf32>) {
  %l = memref.alloca() : memref<2xf32>
  linalg.softmax dimension(0) ins(%x : memref<2xf32>) outs(%l : memref<2xf32>)
  memref.copy %l, %y : memref<2xf32> to memref<2xf32>
  return
}

//--- after.mlir
func.func @folded_cast(%x: memref<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %l = memref.alloca() : memref<4xi32>
  %z = memref.reinterpret_cast %l to offset: [0], sizes: [4], strides: [0] : memref<4xi32> to memref<4xi32, strided<[0]>>
  %w = memref.cast %z : memref<4xi32, strided<[0]>> to memref<4xi32, strided<[?]>>
  linalg.generic {indexing_maps=[affine_map<(d0)->(d0)>,affine_map<(d0)->(d0)>], iterator_types=["parallel"]} ins(%x : memref<4xi32>) outs(%w : memref<4xi32, strided<[?]>>) {
  ^bb0(%a: i32, %b: i32):
    linalg.yield %a : i32
  }
  %r = memref.load %l[%c0] : memref<4xi32>
  return %r : i32
}
func.func @folded_dyn(%x: memref<4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %l = memref.alloca() : memref<4xi32>
  %w = memref.reinterpret_cast %l to offset: [0], sizes: [4], strides: [%c0] : memref<4xi32> to memref<4xi32, strided<[?]>>
  linalg.generic {indexing_maps=[affine_map<(d0)->(d0)>,affine_map<(d0)->(d0)>], iterator_types=["parallel"]} ins(%x : memref<4xi32>) outs(%w : memref<4xi32, strided<[?]>>) {
  ^bb0(%a: i32, %b: i32):
    linalg.yield %a : i32
  }
  %r = memref.load %l[%c0] : memref<4xi32>
  return %r : i32
}
func.func @prints(%x: memref<4xi32>) {
  %l = memref.alloca() : memref<4xi32>
  linalg.generic {indexing_maps=[affine_map<(d0)->(d0)>,affine_map<(d0)->(d0)>], iterator_types=["parallel"]} ins(%x : memref<4xi32>) outs(%l : memref<4xi32>) {
  ^bb0(%a: i32, %b: i32):
    vector.print %a : i32
    linalg.yield %a : i32
  }
  return
}
func.func @softmax_overlap(%x: memref<2xf32>, %y: memref<2xf32>) {
  linalg.softmax dimension(0) ins(%x : memref<2xf32>) outs(%y : memref<2xf32>)
  return
}
