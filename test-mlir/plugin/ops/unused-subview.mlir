// An invalid view is undefined behaviour even if nothing uses it. No run shows that, so it is not refuted either.
// RUN: %pair && %exits 3 cgra-tv check before.mlir after.mlir | FileCheck %s
// CHECK-LABEL: unknown subview (
// CHECK: an op of the later function that may get invalid operands
// CHECK-LABEL: unknown last_element (
// CHECK: an op of the later function that may get invalid operands
// CHECK-LABEL: unknown cast (
// CHECK: an op of the later function that may get invalid operands
// CHECK-LABEL: unknown expand (
// CHECK: an op of the later function that may get invalid operands
// CHECK-LABEL: unknown collapse (
// CHECK: an op of the later function that may get invalid operands
// CHECK-LABEL: proved empty_at_the_end (
//
// RUN: cgra-tv check after.mlir before.mlir | FileCheck %s --check-prefix=REMOVED
// REMOVED-COUNT-6: proved

//--- before.mlir
func.func @subview(%m: memref<4xi32>, %n: index) -> index { return %n : index }
func.func @last_element(%m: memref<?xi32>, %n: index) -> index { return %n : index }
func.func @cast(%m: memref<?xi32>, %n: index) -> index { return %n : index }
func.func @expand(%m: memref<?xi32>, %n: index) -> index { return %n : index }
func.func @collapse(%m: memref<2x4xi32, strided<[?, 1]>>, %n: index) -> index { return %n : index }
func.func @empty_at_the_end(%m: memref<?xi32>, %n: index) -> index { return %n : index }

//--- after.mlir
func.func @subview(%m: memref<4xi32>, %n: index) -> index {
  %s = memref.subview %m[%n] [4] [1] : memref<4xi32> to memref<4xi32, strided<[1], offset: ?>>
  return %n : index
}
func.func @last_element(%m: memref<?xi32>, %n: index) -> index {
  %s = memref.subview %m[0] [2] [3] : memref<?xi32> to memref<2xi32, strided<[3]>>
  return %n : index
}
func.func @cast(%m: memref<?xi32>, %n: index) -> index {
  %s = memref.cast %m : memref<?xi32> to memref<4xi32>
  return %n : index
}
func.func @expand(%m: memref<?xi32>, %n: index) -> index {
  %s = memref.expand_shape %m [[0, 1]] output_shape [%n, 4] : memref<?xi32> into memref<?x4xi32>
  return %n : index
}
func.func @collapse(%m: memref<2x4xi32, strided<[?, 1]>>, %n: index) -> index {
  %s = memref.collapse_shape %m [[0, 1]] : memref<2x4xi32, strided<[?, 1]>> into memref<8xi32, strided<[1]>>
  return %n : index
}
func.func @empty_at_the_end(%m: memref<?xi32>, %n: index) -> index {
  %c0 = arith.constant 0 : index
  %end = memref.dim %m, %c0 : memref<?xi32>
  %s = memref.subview %m[%end] [%c0] [2] : memref<?xi32> to memref<?xi32, strided<[2], offset: ?>>
  return %n : index
}
