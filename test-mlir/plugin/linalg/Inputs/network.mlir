// Ops on tensors, at sizes that cannot be unrolled.
#id = affine_map<(i, j) -> (i, j)>
#scalar = affine_map<(i, j) -> ()>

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

func.func @rows(%x: tensor<1x4000xi32>, %y: tensor<4000x1xi32>, %scale: tensor<i32>, %sum: tensor<1xi32>) -> tensor<1xi32> {
  %empty = tensor.empty() : tensor<1x4000xi32>
  %turned = linalg.transpose ins(%y : tensor<4000x1xi32>) outs(%empty : tensor<1x4000xi32>) permutation = [1, 0]
  %difference = arith.subi %x, %turned : tensor<1x4000xi32>
  %scaled = linalg.generic {indexing_maps = [#id, #scalar, #id], iterator_types = ["parallel", "parallel"]}
      ins(%difference, %scale : tensor<1x4000xi32>, tensor<i32>) outs(%empty : tensor<1x4000xi32>) {
  ^bb0(%a: i32, %s: i32, %unused: i32):
    %j = linalg.index 1 : index
    %column = arith.index_cast %j : index to i32
    %p = arith.muli %a, %s : i32
    %q = arith.xori %p, %column : i32
    linalg.yield %q : i32
  } -> tensor<1x4000xi32>
  %total = linalg.reduce { arith.addi } ins(%scaled : tensor<1x4000xi32>) outs(%sum : tensor<1xi32>) dimensions = [1]
  return %total : tensor<1xi32>
}
