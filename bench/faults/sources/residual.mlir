// A subtraction of floats.
func.func @residual(%a: bf16, %b: bf16) -> bf16 {
  %product = arith.mulf %a, %b : bf16
  %result = arith.subf %product, %b : bf16
  return %result : bf16
}
