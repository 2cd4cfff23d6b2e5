func.func @subtract(%a: i16, %b: i16) -> i16 {
  %d = arith.subi %a, %b : i16
  return %d : i16
}
