func.func @sum(%a: i16) -> i16 {
  %seven = arith.constant 7 : i16
  %r = arith.addi %a, %seven : i16
  return %r : i16
}
