// The same in 8 bits: the bits that both pixels have, and half of those that only one has.
func.func @mean(%a: i8, %b: i8) -> i8 {
  %one = arith.constant 1 : i8
  %both = arith.andi %a, %b : i8
  %either = arith.xori %a, %b : i8
  %half = arith.shrui %either, %one : i8
  %mean = arith.addi %both, %half : i8
  return %mean : i8
}
