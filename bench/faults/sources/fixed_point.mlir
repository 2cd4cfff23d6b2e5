// A signed product in 8.8 fixed point, with an offset, over 8.
func.func @fixed_point(%a: i16, %b: i16) -> i16 {
  %c3 = arith.constant 3 : i16
  %c8 = arith.constant 8 : i32
  %offset = arith.constant 1234 : i16
  %wide_a = arith.extsi %a : i16 to i32
  %wide_b = arith.extsi %b : i16 to i32
  %product = arith.muli %wide_a, %wide_b : i32
  %shifted = arith.shrsi %product, %c8 : i32
  %middle = arith.trunci %shifted : i32 to i16
  %sum = arith.addi %middle, %offset : i16
  %result = arith.shrsi %sum, %c3 : i16
  return %result : i16
}
