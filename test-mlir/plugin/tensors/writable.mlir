// `writable` lets bufferization overwrite a memref, so the later function may not add it.
// RUN: %pair && %verdicts before.mlir after.mlir | FileCheck %s

// CHECK: {{^}}writable: unknown: only the later function lets
// CHECK: {{^}}no_longer: proved
// CHECK: {{^}}local: unknown: only the later function lets

//--- before.mlir
func.func @writable(%m: memref<2xi32>, %x: i32) -> tensor<2xi32> {
  %i = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %x into %t[%i] : tensor<2xi32>
  return %u : tensor<2xi32>
}
func.func @no_longer(%m: memref<2xi32>, %x: i32) -> tensor<2xi32> {
  %i = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict writable : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %x into %t[%i] : tensor<2xi32>
  return %u : tensor<2xi32>
}
func.func @local(%x: i32, %y: i32) -> (tensor<2xi32>, i32) {
  %i = arith.constant 0 : index
  %m = memref.alloca() : memref<2xi32>
  memref.store %y, %m[%i] : memref<2xi32>
  %t = bufferization.to_tensor %m restrict : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %x into %t[%i] : tensor<2xi32>
  %v = memref.load %m[%i] : memref<2xi32>
  return %u, %v : tensor<2xi32>, i32
}

//--- after.mlir
func.func @writable(%m: memref<2xi32>, %x: i32) -> tensor<2xi32> {
  %i = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict writable : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %x into %t[%i] : tensor<2xi32>
  return %u : tensor<2xi32>
}
func.func @no_longer(%m: memref<2xi32>, %x: i32) -> tensor<2xi32> {
  %i = arith.constant 0 : index
  %t = bufferization.to_tensor %m restrict : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %x into %t[%i] : tensor<2xi32>
  return %u : tensor<2xi32>
}
func.func @local(%x: i32, %y: i32) -> (tensor<2xi32>, i32) {
  %i = arith.constant 0 : index
  %m = memref.alloca() : memref<2xi32>
  memref.store %y, %m[%i] : memref<2xi32>
  %t = bufferization.to_tensor %m restrict writable : memref<2xi32> to tensor<2xi32>
  %u = tensor.insert %x into %t[%i] : tensor<2xi32>
  %v = memref.load %m[%i] : memref<2xi32>
  return %u, %v : tensor<2xi32>, i32
}
