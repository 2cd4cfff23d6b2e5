func.func @add(%a: i16, %b: i16) -> i16 {
  %r = arith.addi %a, %b : i16
  return %r : i16
}

func.func @sub(%a: i16, %b: i16) -> i16 {
  %r = arith.subi %a, %b : i16
  return %r : i16
}

func.func @xor(%a: i16, %b: i16) -> i16 {
  %r = arith.xori %a, %b : i16
  return %r : i16
}

func.func @shift(%a: i16, %b: i16) -> i16 {
  %r = arith.shrsi %a, %b : i16
  return %r : i16
}

func.func @max(%a: i16, %b: i16) -> i16 {
  %r = arith.maxsi %a, %b : i16
  return %r : i16
}

func.func @remainder(%a: i16, %b: i16) -> i16 {
  %r = arith.remui %a, %b : i16
  return %r : i16
}
