// before.mlir, lowered without a ninth bit.
func.func @blend(%a: i8, %b: i8) -> i16 {
  %one = arith.constant 1 : i8
  %sixteen = arith.constant 16 : i16
  %both = arith.andi %a, %b : i8
  %either = arith.xori %a, %b : i8
  %half = arith.shrui %either, %one : i8
  %mean = arith.addi %both, %half : i8
  %wide = arith.extui %mean : i8 to i16
  %result = arith.muli %wide, %sixteen : i16
  return %result : i16
}
