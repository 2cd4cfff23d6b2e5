// Adds two pairs of bytes. On the PE with lanes, this is one instruction.
func.func @bytes(%a: i16, %b: i16) -> i16 {
  %eight = arith.constant 8 : i16
  %a_down = arith.shrui %a, %eight : i16
  %b_down = arith.shrui %b, %eight : i16
  %a0 = arith.trunci %a : i16 to i8
  %b0 = arith.trunci %b : i16 to i8
  %a1 = arith.trunci %a_down : i16 to i8
  %b1 = arith.trunci %b_down : i16 to i8
  %sum0 = arith.addi %a0, %b0 : i8
  %sum1 = arith.addi %a1, %b1 : i8
  %low = arith.extui %sum0 : i8 to i16
  %high = arith.extui %sum1 : i8 to i16
  %raised = arith.shli %high, %eight : i16
  %both = arith.ori %raised, %low : i16
  return %both : i16
}
