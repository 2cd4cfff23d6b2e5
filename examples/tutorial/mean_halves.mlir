// Wrong: each pixel is halved before the sum, so two odd pixels lose a carry.
func.func @mean(%a: i8, %b: i8) -> i8 {
  %one = arith.constant 1 : i8
  %half_a = arith.shrui %a, %one : i8
  %half_b = arith.shrui %b, %one : i8
  %mean = arith.addi %half_a, %half_b : i8
  return %mean : i8
}
