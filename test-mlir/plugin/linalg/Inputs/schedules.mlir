// Each sequence is an entry point, and works on the ops that it matches.
!op = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @tile(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tiled, %loops:3 = transform.structured.tile_using_for %op tile_sizes [8, 16, 4] : (!op) -> (!op, !op, !op, !op)
    transform.yield
  }
  transform.named_sequence @interchange(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %generic = transform.structured.generalize %op : (!op) -> !op
    transform.structured.interchange %generic iterator_interchange = [2, 1, 0] : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @pad(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %padded, %pad, %copy = transform.structured.pad %op pad_to_multiple_of [16, 16]
      {padding_values = [0.0 : f32, 0.0 : f32, 0.0 : f32], padding_dimensions = [0, 1], copy_back_op = "none"} : (!op) -> (!op, !op, !op)
    transform.yield
  }
  transform.named_sequence @pack(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    transform.structured.pack %op packed_sizes = [8, 16, 4] : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @lower_packs(%root: !op {transform.readonly}) {
    %pack = transform.structured.match ops{["linalg.pack"]} in %root : (!op) -> !transform.op<"linalg.pack">
    transform.structured.lower_pack %pack : (!transform.op<"linalg.pack">)
      -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    %unpack = transform.structured.match ops{["linalg.unpack"]} in %root : (!op) -> !transform.op<"linalg.unpack">
    transform.structured.lower_unpack %unpack : (!transform.op<"linalg.unpack">) -> (!transform.op<"tensor.empty">,
      !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">, !transform.op<"tensor.extract_slice">)
    transform.yield
  }
  transform.named_sequence @img2col(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.conv_2d_nhwc_hwcf"]} in %root : (!op) -> !op
    transform.structured.convert_conv2d_to_img2col %op : (!op) -> (!op, !op)
    transform.yield
  }
  transform.named_sequence @decompose(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.pooling_nhwc_max"]} in %root : (!op) -> !op
    transform.structured.decompose %op : (!op) -> !op
    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!op) -> !op
    transform.structured.decompose_interface %softmax : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @vectorize(%root: !op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.structured.vectorize_children_and_apply_patterns %functions {vectorize_nd_extract} : (!op) -> !op
    transform.yield
  }
  transform.named_sequence @vectorize_masked(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    transform.structured.vectorize %op vector_sizes [4, 4, 4] {create_named_contraction} : !op
    transform.yield
  }
  transform.named_sequence @tile_and_vectorize(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tiled, %loops:3 = transform.structured.tile_using_for %op tile_sizes [2, 4, 2] : (!op) -> (!op, !op, !op, !op)
    transform.structured.vectorize %tiled : !op
    transform.yield
  }
  transform.named_sequence @tile_and_mask(%root: !op {transform.readonly}) {
    %op = transform.structured.match ops{["linalg.matmul"]} in %root : (!op) -> !op
    %tiled, %loops:3 = transform.structured.tile_using_for %op tile_sizes [2, 2, 2] : (!op) -> (!op, !op, !op, !op)
    transform.structured.vectorize %tiled vector_sizes [2, 2, 2] : !op
    transform.yield
  }
  transform.named_sequence @outerproduct(%root: !op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = "outerproduct"
      transform.apply_patterns.vector.lower_outerproduct
    } : !op
    transform.yield
  }
  transform.named_sequence @dot(%root: !op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %root : (!op) -> !op
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.lower_contraction lowering_strategy = "dot"
      transform.apply_patterns.vector.lower_outerproduct
    } : !op
    transform.yield
  }
}
