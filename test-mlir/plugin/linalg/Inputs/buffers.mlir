// Ops on memrefs of any size.
func.func @buffers(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %zero = arith.constant 0.0 : f32
  linalg.fill ins(%zero : f32) outs(%c : memref<?x?xf32>)
  linalg.matmul ins(%a, %b : memref<?x?xf32>, memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  linalg.exp ins(%c : memref<?x?xf32>) outs(%c : memref<?x?xf32>)
  return
}

func.func @filter(%x: memref<?xi16>, %taps: memref<?xi16>, %y: memref<?xi32>) {
  linalg.conv_1d ins(%x, %taps : memref<?xi16>, memref<?xi16>) outs(%y : memref<?xi32>)
  return
}
