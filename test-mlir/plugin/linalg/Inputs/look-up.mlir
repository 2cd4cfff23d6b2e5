// A look-up whose row is data. It is vectorised into a gather, with one index for both axes.
func.func @g(%t: tensor<5x7xf32>, %i: tensor<4xi32>, %o: tensor<4xf32>) -> tensor<4xf32> {
  %r = linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> (i)>], iterator_types = ["parallel"]} ins(%i : tensor<4xi32>) outs(%o : tensor<4xf32>) {
  ^bb0(%a: i32, %b: f32):
    %k = arith.index_cast %a : i32 to index
    %j = linalg.index 0 : index
    %e = tensor.extract %t[%k, %j] : tensor<5x7xf32>
    linalg.yield %e : f32
  } -> tensor<4xf32>
  return %r : tensor<4xf32>
}
