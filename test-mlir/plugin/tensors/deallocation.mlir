// A branch between tensors becomes a choice between buffers, which is freed under a flag.
// RUN: %pair
// RUN: mlir-opt before.mlir --one-shot-bufferize="bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map" -o buffers.mlir
// RUN: mlir-opt buffers.mlir --ownership-based-buffer-deallocation -o owned.mlir
// RUN: mlir-opt owned.mlir --canonicalize --buffer-deallocation-simplification --bufferization-lower-deallocations -o freed.mlir
// RUN: %proves buffers.mlir && cgra-tv check buffers.mlir owned.mlir && cgra-tv check owned.mlir freed.mlir

// With the flag always set, it frees the argument.
// RUN: %mutate owned.mlir wrong.mlir 's/arith.constant false/arith.constant true/'
// RUN: sed -i 's/5000/5/g' buffers.mlir wrong.mlir && %exits 1 cgra-tv check buffers.mlir wrong.mlir --reproducer failures

//--- before.mlir
func.func @f(%a: tensor<5000xf32>, %c: i1) -> tensor<5000xf32> {
  %t = scf.if %c -> tensor<5000xf32> {
    %e = tensor.empty() : tensor<5000xf32>
    %n = linalg.negf ins(%a : tensor<5000xf32>) outs(%e : tensor<5000xf32>) -> tensor<5000xf32>
    scf.yield %n : tensor<5000xf32>
  } else {
    scf.yield %a : tensor<5000xf32>
  }
  %e = tensor.empty() : tensor<5000xf32>
  %r = linalg.mul ins(%t, %a : tensor<5000xf32>, tensor<5000xf32>) outs(%e : tensor<5000xf32>) -> tensor<5000xf32>
  return %r : tensor<5000xf32>
}
