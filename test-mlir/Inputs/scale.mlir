func.func @scale(%a: i16, %b: i16) -> i16 {
  %three = arith.constant 3 : i16
  %product = arith.muli %a, %b : i16
  %sum = arith.addi %product, %a : i16
  %result = arith.shrsi %sum, %three : i16
  return %result : i16
}
