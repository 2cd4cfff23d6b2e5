// Signed and unsigned comparisons, selects, and bits that meet after paths of different lengths.
func.func @compare(%a: i16, %b: i16, %c: i16, %valid: i1) -> (i16, i16, i1, i1) {
  %less = arith.cmpi slt, %a, %b : i16
  %least = arith.select %less, %a, %b : i16
  %sum = arith.addi %least, %c : i16
  %fits = arith.cmpi ule, %sum, %b : i16
  %count = arith.extui %fits : i1 to i16
  %moved = arith.xori %count, %sum : i16
  %chosen = arith.select %less, %moved, %c : i16
  %both = arith.andi %fits, %valid : i1
  %either = arith.xori %both, %less : i1
  return %chosen, %sum, %both, %either : i16, i16, i1, i1
}
