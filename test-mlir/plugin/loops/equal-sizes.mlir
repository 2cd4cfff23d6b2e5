// Sizes are equal as numbers, and where the earlier function is defined.
// RUN: %pair && %mutate before.mlir after.mlir 's/%%size = .*/%%size = affine.apply affine_map<()[m] -> (2 * m + 1)>()[%%m]/'
// RUN: %proves after.mlir
// RUN: %mutate after.mlir longer.mlir 's/m \+ 1/m + 2/' && %refutes longer.mlir

//--- before.mlir
func.func @f(%a: memref<?xi32>, %b: memref<?xi32>) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %n = memref.dim %a, %c0 : memref<?xi32>
  %m = memref.dim %b, %c0 : memref<?xi32>
  %copy = memref.alloc(%n) : memref<?xi32>
  memref.copy %b, %copy : memref<?xi32> to memref<?xi32>
  %size = affine.apply affine_map<()[n, m] -> (n + 1 + m)>()[%n, %m]
  %out = memref.alloc(%size) : memref<?xi32>
  affine.for %i = 0 to %n {
    %x = affine.load %copy[%i] : memref<?xi32>
    affine.store %x, %out[2 * %i] : memref<?xi32>
  }
  return %out : memref<?xi32>
}
