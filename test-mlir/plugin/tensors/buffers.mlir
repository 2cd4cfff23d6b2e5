// The ops between tensors and memrefs, and those that make and free buffers.
// RUN: %pair && %verdicts before.mlir after.mlir | FileCheck %s

//--- before.mlir
func.func @to_buffer(%t: tensor<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
func.func @writes_argument(%t: tensor<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
func.func @writes_first(%t: tensor<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = bufferization.to_buffer %t : tensor<4xi32> to memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
func.func @snapshot(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
func.func @late_snapshot(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
func.func @restrict(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict : memref<4xi32> to tensor<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
func.func @writable(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  %u = tensor.insert %x into %t[%c0] : tensor<4xi32>
  %r = tensor.extract %u[%c0] : tensor<4xi32>
  return %r : i32
}
func.func @materialize(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict writable : memref<4xi32> to tensor<4xi32>
  %u = tensor.insert %x into %t[%c0] : tensor<4xi32>
  bufferization.materialize_in_destination %u in writable %m : (tensor<4xi32>, memref<4xi32>) -> ()
  %r = arith.addi %x, %x : i32
  return %r : i32
}
func.func @clone(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
func.func @retained(%x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}
func.func @freed(%x: i32, %c: i1) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
func.func @frees_argument(%m: memref<4xi32>, %x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}
func.func @keeps_argument(%m: memref<4xi32>, %x: i32) -> i32 {
  memref.dealloc %m : memref<4xi32>
  %r = arith.addi %x, %x : i32
  return %r : i32
}
func.func @realloc(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
func.func @after_realloc(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
func.func @view(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
func.func @layout(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
func.func @disjoint_copy(%m: memref<2x4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = memref.subview %m[0, 0] [2, 2] [1, 1] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1], offset: 0>>
  %to = memref.subview %m[0, 2] [2, 2] [1, 1] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1], offset: 2>>
  memref.copy %from, %to : memref<2x2xi32, strided<[4, 1], offset: 0>> to memref<2x2xi32, strided<[4, 1], offset: 2>>
  %r = memref.load %m[%c1, %c0] : memref<2x4xi32>
  return %r : i32
}
func.func @overlapping_copy(%m: memref<2x4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %r = memref.load %m[%c1, %c0] : memref<2x4xi32>
  return %r : i32
}
func.func @addresses() -> i1 {
  %r = arith.constant false
  return %r : i1
}
func.func @ordered_addresses() -> i1 {
  %r = arith.constant true
  return %r : i1
}

//--- after.mlir
// CHECK-DAG: {{^}}to_buffer: proved
func.func @to_buffer(%t: tensor<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = bufferization.to_buffer %t : tensor<4xi32> to memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}writes_argument: refuted
func.func @writes_argument(%t: tensor<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = bufferization.to_buffer %t : tensor<4xi32> to memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  memref.store %x, %m[%c1] : memref<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}writes_first: unknown: a write to the result of bufferization.to_buffer has no one meaning
func.func @writes_first(%t: tensor<4xi32>, %x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}
// CHECK-DAG: {{^}}snapshot: proved
func.func @snapshot(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %r = memref.load %m[%c0] : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}late_snapshot: refuted
func.func @late_snapshot(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  memref.store %x, %m[%c0] : memref<4xi32>
  %t = bufferization.to_tensor %m : memref<4xi32> to tensor<4xi32>
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}restrict: unknown
func.func @restrict(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  memref.store %x, %m[%c0] : memref<4xi32>
  %t = bufferization.to_tensor %m restrict : memref<4xi32> to tensor<4xi32>
  %r = tensor.extract %t[%c0] : tensor<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}writable: unknown
func.func @writable(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}materialize: proved
func.func @materialize(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = arith.addi %x, %x : i32
  return %r : i32
}
// CHECK-DAG: {{^}}clone: proved
func.func @clone(%m: memref<4xi32>, %x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %n = bufferization.clone %m : memref<4xi32> to memref<4xi32>
  %r = memref.load %n[%c0] : memref<4xi32>
  memref.dealloc %n : memref<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}retained: proved
func.func @retained(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %true = arith.constant true
  %own = bufferization.dealloc (%m : memref<4xi32>) if (%true) retain (%m : memref<4xi32>)
  %y = memref.load %m[%c0] : memref<4xi32>
  %zero = arith.constant 0 : i32
  %z = arith.select %own, %y, %zero : i32
  %r = arith.addi %x, %z : i32
  return %r : i32
}
// CHECK-DAG: {{^}}freed: refuted
func.func @freed(%x: i32, %c: i1) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  bufferization.dealloc (%m : memref<4xi32>) if (%c)
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}frees_argument: refuted
func.func @frees_argument(%m: memref<4xi32>, %x: i32) -> i32 {
  memref.dealloc %m : memref<4xi32>
  %r = arith.addi %x, %x : i32
  return %r : i32
}
// CHECK-DAG: {{^}}keeps_argument: proved
func.func @keeps_argument(%m: memref<4xi32>, %x: i32) -> i32 {
  %r = arith.addi %x, %x : i32
  return %r : i32
}
// CHECK-DAG: {{^}}realloc: proved
func.func @realloc(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %n = memref.realloc %m : memref<4xi32> to memref<9xi32>
  %r = memref.load %n[%c0] : memref<9xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}after_realloc: refuted
func.func @after_realloc(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %m = memref.alloc() : memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %n = memref.realloc %m : memref<4xi32> to memref<9xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}view: proved
func.func @view(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %bytes = memref.alloc() : memref<16xi8>
  %m = memref.view %bytes[%c0][] : memref<16xi8> to memref<4xi32>
  memref.store %x, %m[%c0] : memref<4xi32>
  %r = memref.load %m[%c0] : memref<4xi32>
  memref.dealloc %bytes : memref<16xi8>
  return %r : i32
}
// CHECK-DAG: {{^}}layout: proved
func.func @layout(%x: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.alloc() : memref<2x2xi32, strided<[1, 4], offset: 3>>
  memref.store %x, %m[%c1, %c0] : memref<2x2xi32, strided<[1, 4], offset: 3>>
  %flat = memref.reinterpret_cast %m to offset: [4], sizes: [1], strides: [1] : memref<2x2xi32, strided<[1, 4], offset: 3>> to memref<1xi32, strided<[1], offset: 4>>
  %r = memref.load %flat[%c0] : memref<1xi32, strided<[1], offset: 4>>
  return %r : i32
}
// CHECK-DAG: {{^}}disjoint_copy: proved
func.func @disjoint_copy(%m: memref<2x4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = memref.subview %m[0, 0] [2, 2] [1, 1] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1], offset: 0>>
  %to = memref.subview %m[0, 2] [2, 2] [1, 1] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1], offset: 2>>
  memref.copy %from, %to : memref<2x2xi32, strided<[4, 1], offset: 0>> to memref<2x2xi32, strided<[4, 1], offset: 2>>
  %r = memref.load %to[%c1, %c0] : memref<2x2xi32, strided<[4, 1], offset: 2>>
  return %r : i32
}
// CHECK-DAG: {{^}}overlapping_copy: unknown: memref.copy between views of one buffer that may overlap
func.func @overlapping_copy(%m: memref<2x4xi32>) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %from = memref.subview %m[0, 0] [2, 2] [1, 1] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1], offset: 0>>
  %to = memref.subview %m[0, 1] [2, 2] [1, 1] : memref<2x4xi32> to memref<2x2xi32, strided<[4, 1], offset: 1>>
  memref.copy %from, %to : memref<2x2xi32, strided<[4, 1], offset: 0>> to memref<2x2xi32, strided<[4, 1], offset: 1>>
  %r = memref.load %m[%c1, %c0] : memref<2x4xi32>
  return %r : i32
}
// CHECK-DAG: {{^}}addresses: proved
func.func @addresses() -> i1 {
  %m = memref.alloc() : memref<4xi32>
  %n = memref.alloc() : memref<4xi32>
  %p = memref.extract_aligned_pointer_as_index %m : memref<4xi32> -> index
  %q = memref.extract_aligned_pointer_as_index %n : memref<4xi32> -> index
  %r = arith.cmpi eq, %p, %q : index
  return %r : i1
}
// CHECK-DAG: {{^}}ordered_addresses: unknown: memref.extract_aligned_pointer_as_index
func.func @ordered_addresses() -> i1 {
  %m = memref.alloc() : memref<4xi32>
  %n = memref.alloc() : memref<4xi32>
  %p = memref.extract_aligned_pointer_as_index %m : memref<4xi32> -> index
  %q = memref.extract_aligned_pointer_as_index %n : memref<4xi32> -> index
  %r = arith.cmpi ult, %p, %q : index
  return %r : i1
}
