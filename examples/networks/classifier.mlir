// A batch of any size goes through a dense layer with a ReLU, and each row is then reduced to its largest score.
#all = affine_map<(n, c) -> (n, c)>
#class = affine_map<(n, c) -> (c)>
func.func @classify(%input: tensor<?x20xf32>, %weights: tensor<20x10xf32>, %bias: tensor<10xf32>) -> tensor<?xf32> {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0.0 : f32
  %batch = tensor.dim %input, %c0 : tensor<?x20xf32>
  %rows = tensor.empty(%batch) : tensor<?x10xf32>
  %cleared = linalg.fill ins(%zero : f32) outs(%rows : tensor<?x10xf32>) -> tensor<?x10xf32>
  %product = linalg.matmul ins(%input, %weights : tensor<?x20xf32>, tensor<20x10xf32>)
      outs(%cleared : tensor<?x10xf32>) -> tensor<?x10xf32>
  %scores = linalg.generic {indexing_maps = [#all, #class, #all], iterator_types = ["parallel", "parallel"]}
      ins(%product, %bias : tensor<?x10xf32>, tensor<10xf32>) outs(%rows : tensor<?x10xf32>) {
  ^bb0(%sum: f32, %offset: f32, %unused: f32):
    %biased = arith.addf %sum, %offset : f32
    %score = arith.maximumf %biased, %zero : f32
    linalg.yield %score : f32
  } -> tensor<?x10xf32>
  %column = tensor.empty(%batch) : tensor<?xf32>
  %least = linalg.fill ins(%zero : f32) outs(%column : tensor<?xf32>) -> tensor<?xf32>
  %best = linalg.reduce { arith.maximumf } ins(%scores : tensor<?x10xf32>) outs(%least : tensor<?xf32>) dimensions = [1]
  return %best : tensor<?xf32>
}
