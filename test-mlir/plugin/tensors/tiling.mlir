// Tiling, fusing and then bufferizing are proved at sizes that cannot be unrolled, with partial tiles.
// RUN: %pair
// DEFINE: %{tile} = mlir-opt before.mlir --transform-preload-library=transform-library-paths=tile.mlir
// RUN: %{tile} --transform-interpreter=entry-point=loops -o loops.mlir && %proves loops.mlir
// RUN: %{tile} --transform-interpreter=entry-point=forall -o forall.mlir && %proves forall.mlir
// RUN: %{tile} --transform-interpreter=entry-point=fused -o fused.mlir && %proves fused.mlir
// RUN: mlir-opt loops.mlir --one-shot-bufferize -o buffers.mlir && cgra-tv check loops.mlir buffers.mlir

// A tile that starts from the loop's first value forgets the sums so far.
// RUN: sed -i -E 's/[?]x/1x/g; s/1000/4/g; s/2000/1/g; s/f32/i8/g; s/0\.0/0/; s/negf/copy/; /tensor.dim/d; s/empty\(%n\)/empty()/' before.mlir
// RUN: %{tile} --transform-interpreter=entry-point=loops -o small.mlir
// RUN: %mutate small.mlir wrong.mlir 's/extract_slice %arg7\[/extract_slice %arg5[/' && %refutes wrong.mlir --timeout 20

//--- before.mlir
func.func @f(%a: tensor<?x1000xf32>, %b: tensor<1000x2000xf32>) -> tensor<?x2000xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %n = tensor.dim %a, %c0 : tensor<?x1000xf32>
  %e = tensor.empty(%n) : tensor<?x2000xf32>
  %z = linalg.fill ins(%zero : f32) outs(%e : tensor<?x2000xf32>) -> tensor<?x2000xf32>
  %m = linalg.matmul ins(%a, %b : tensor<?x1000xf32>, tensor<1000x2000xf32>) outs(%z : tensor<?x2000xf32>) -> tensor<?x2000xf32>
  %r = linalg.negf ins(%m : tensor<?x2000xf32>) outs(%e : tensor<?x2000xf32>) -> tensor<?x2000xf32>
  return %r : tensor<?x2000xf32>
}

//--- tile.mlir
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @loops(%root: !op) {
    %m = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %t:4 = transform.structured.tile_using_for %m tile_sizes [8, 16, 3] : (!op) -> (!op, !op, !op, !op)
    transform.yield
  }
  transform.named_sequence @forall(%root: !op) {
    %m = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %t:2 = transform.structured.tile_using_forall %m tile_sizes [8, 48] : (!op) -> (!op, !op)
    transform.yield
  }
  transform.named_sequence @fused(%root: !op) {
    %m = transform.structured.match ops{["linalg.negf"]} in %root : (!op) -> !op
    %t:3 = transform.structured.fuse %m tile_sizes [8, 16] : (!op) -> (!op, !op, !op)
    transform.yield
  }
}
