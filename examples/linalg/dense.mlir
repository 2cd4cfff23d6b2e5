// A dense layer with a dynamic batch.
func.func @dense(%x: tensor<?x512xf32>, %w: tensor<512x300xf32>, %b: tensor<300xf32>) -> tensor<?x300xf32> {
  %c0 = arith.constant 0 : index
  %rows = tensor.dim %x, %c0 : tensor<?x512xf32>
  %empty = tensor.empty(%rows) : tensor<?x300xf32>
  %bias = linalg.broadcast ins(%b : tensor<300xf32>) outs(%empty : tensor<?x300xf32>) dimensions = [0]
  %product = linalg.matmul ins(%x, %w : tensor<?x512xf32>, tensor<512x300xf32>) outs(%bias : tensor<?x300xf32>) -> tensor<?x300xf32>
  %square = linalg.square ins(%product : tensor<?x300xf32>) outs(%empty : tensor<?x300xf32>) -> tensor<?x300xf32>
  %result = linalg.sub ins(%square, %bias : tensor<?x300xf32>, tensor<?x300xf32>) outs(%empty : tensor<?x300xf32>) -> tensor<?x300xf32>
  return %result : tensor<?x300xf32>
}
