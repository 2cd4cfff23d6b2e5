// Interpolates between two Q16.16 numbers, and saturates at 30000.0. The product has 64 bits before it is scaled.
func.func @lerp32(%from: i32, %to: i32, %share: i32) -> i32 {
  %c16 = arith.constant 16 : i64
  %limit = arith.constant 0x75300000 : i32
  %gap = arith.subi %to, %from : i32
  %wide_gap = arith.extsi %gap : i32 to i64
  %wide_share = arith.extsi %share : i32 to i64
  %product = arith.muli %wide_gap, %wide_share : i64
  %scaled = arith.shrsi %product, %c16 : i64
  %step = arith.trunci %scaled : i64 to i32
  %sum = arith.addi %from, %step : i32
  %result = arith.minsi %sum, %limit : i32
  return %result : i32
}
