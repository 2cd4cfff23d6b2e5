// A 3 x 3 Gaussian blur (sigma = 1) in bfloat16. Every sum is rounded, so the order of the taps matters.
memref.global "private" constant @bell : memref<3x3xbf16> =
  dense<[[0.0751, 0.1238, 0.0751], [0.1238, 0.2042, 0.1238], [0.0751, 0.1238, 0.0751]]>

func.func @blur_bf16(%in: memref<64x64xbf16>, %out: memref<62x62xbf16>) {
  %zero = arith.constant 0.0 : bf16
  %weights = memref.get_global @bell : memref<3x3xbf16>

  affine.for %y = 0 to 62 {
    affine.for %x = 0 to 62 {
      %sum = affine.for %i = 0 to 3 iter_args(%above = %zero) -> bf16 {
        %row = affine.for %j = 0 to 3 iter_args(%partial = %above) -> bf16 {
          %pixel = affine.load %in[%y + %i, %x + %j] : memref<64x64xbf16>
          %weight = affine.load %weights[%i, %j] : memref<3x3xbf16>
          %term = arith.mulf %pixel, %weight : bf16
          %next = arith.addf %partial, %term : bf16
          affine.yield %next : bf16
        }
        affine.yield %row : bf16
      }
      affine.store %sum, %out[%y, %x] : memref<62x62xbf16>
    }
  }
  return
}
