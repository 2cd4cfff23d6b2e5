// Edge strength of a 3 x 3 window, |gx| + |gy|, clamped to a byte and compared with a threshold.
func.func @sobel(%nw: i16, %n: i16, %ne: i16, %w: i16, %e: i16, %sw: i16, %s: i16, %se: i16) -> (i16, i1) {
  %c0 = arith.constant 0 : i16
  %c2 = arith.constant 2 : i16
  %c96 = arith.constant 96 : i16
  %c255 = arith.constant 255 : i16

  %falling = arith.subi %se, %nw : i16
  %rising = arith.subi %ne, %sw : i16
  %across = arith.subi %e, %w : i16
  %down = arith.subi %s, %n : i16

  %across2 = arith.muli %across, %c2 : i16
  %gx0 = arith.addi %across2, %falling : i16
  %gx = arith.addi %gx0, %rising : i16
  %down2 = arith.muli %down, %c2 : i16
  %gy0 = arith.addi %down2, %falling : i16
  %gy = arith.subi %gy0, %rising : i16

  %ax = math.absi %gx : i16
  %ay = math.absi %gy : i16
  %sum = arith.addi %ax, %ay : i16
  %floored = arith.maxsi %sum, %c0 : i16
  %strength = arith.minsi %floored, %c255 : i16
  %is_edge = arith.cmpi sgt, %strength, %c96 : i16
  return %strength, %is_edge : i16, i1
}
