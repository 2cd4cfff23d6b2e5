// The mean of two pixels, rounded down. The sum has a bit to spare, so it cannot overflow.
func.func @mean(%a: i8, %b: i8) -> i8 {
  %one = arith.constant 1 : i9
  %wide_a = arith.extui %a : i8 to i9
  %wide_b = arith.extui %b : i8 to i9
  %sum = arith.addi %wide_a, %wide_b : i9
  %half = arith.shrui %sum, %one : i9
  %mean = arith.trunci %half : i9 to i8
  return %mean : i8
}
