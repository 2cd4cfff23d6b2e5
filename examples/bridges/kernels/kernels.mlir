func.func @abs(%a: i32) -> i32 {
  %r = math.absi %a : i32
  return %r : i32
}

func.func @relu(%a: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %r = arith.maxsi %a, %zero : i32
  return %r : i32
}

func.func @sign(%a: i32) -> i32 {
  %one = arith.constant 1 : i32
  %minus_one = arith.constant -1 : i32
  %low = arith.maxsi %a, %minus_one : i32
  %r = arith.minsi %low, %one : i32
  return %r : i32
}

func.func @byte_to_word(%a: i32) -> i32 {
  %byte = arith.trunci %a : i32 to i8
  %r = arith.extsi %byte : i8 to i32
  return %r : i32
}

func.func @divide_by_8(%a: i32) -> i32 {
  %eight = arith.constant 8 : i32
  %r = arith.divsi %a, %eight : i32
  return %r : i32
}

func.func @times_10(%a: i32) -> i32 {
  %ten = arith.constant 10 : i32
  %r = arith.muli %a, %ten : i32
  return %r : i32
}

func.func @max(%a: i32, %b: i32) -> i32 {
  %r = arith.maxsi %a, %b : i32
  return %r : i32
}

func.func @unsigned_min(%a: i32, %b: i32) -> i32 {
  %r = arith.minui %a, %b : i32
  return %r : i32
}

func.func @average(%a: i32, %b: i32) -> i32 {
  %wide_a = arith.extui %a : i32 to i33
  %wide_b = arith.extui %b : i32 to i33
  %one = arith.constant 1 : i33
  %sum = arith.addi %wide_a, %wide_b : i33
  %half = arith.shrui %sum, %one : i33
  %r = arith.trunci %half : i33 to i32
  return %r : i32
}

func.func @saturating_add(%a: i32, %b: i32) -> i32 {
  %most = arith.constant -1 : i32
  %sum, %carry = arith.addui_extended %a, %b : i32, i1
  %r = arith.select %carry, %most, %sum : i32
  return %r : i32
}

func.func @distance(%a: i32, %b: i32) -> i32 {
  %high = arith.maxui %a, %b : i32
  %low = arith.minui %a, %b : i32
  %r = arith.subi %high, %low : i32
  return %r : i32
}

func.func @multiply_add(%a: i32, %b: i32, %c: i32) -> i32 {
  %product = arith.muli %a, %b : i32
  %r = arith.addi %c, %product : i32
  return %r : i32
}

func.func @blur(%a: i32, %b: i32, %c: i32) -> i32 {
  %two = arith.constant 2 : i32
  %four = arith.constant 4 : i32
  %middle = arith.muli %b, %two : i32
  %sides = arith.addi %a, %c : i32
  %sum = arith.addi %sides, %middle : i32
  %r = arith.divui %sum, %four : i32
  return %r : i32
}
