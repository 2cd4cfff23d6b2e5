// A signal processor's slice as a PE. It works on one 16-bit number or on two 8-bit lanes.
//
// Bits 0 to 3 of %word are the operation, bit 4 splits the lanes, bit 5 compares with signs, and bits 8 to 11 are the
// distance of a shift, which cannot come from an operand. The flag is x < y.
func.func @simd(%word: i12, %x: i16, %y: i16, %z: i16, %predicate: i1) -> (i16, i1) {
  %c4 = arith.constant 4 : i12
  %c5 = arith.constant 5 : i12
  %c8 = arith.constant 8 : i12
  %from4 = arith.shrui %word, %c4 : i12
  %from5 = arith.shrui %word, %c5 : i12
  %from8 = arith.shrui %word, %c8 : i12
  %low = arith.trunci %word : i12 to i4
  %operation = arith.index_castui %low : i4 to index
  %is_split = arith.trunci %from4 : i12 to i1
  %is_signed = arith.trunci %from5 : i12 to i1
  %distance = arith.extui %from8 : i12 to i16

  %slt = arith.cmpi slt, %x, %y : i16
  %ult = arith.cmpi ult, %x, %y : i16
  %less = arith.select %is_signed, %slt, %ult : i1

  %result = scf.if %is_split -> i16 {
    %halves = func.call @lanes(%operation, %is_signed, %x, %y, %z) : (index, i1, i16, i16, i16) -> i16
    scf.yield %halves : i16
  } else {
    %whole = scf.index_switch %operation -> i16
    case 0 {
      %product = arith.muli %x, %y : i16
      %sum = arith.addi %product, %z : i16
      scf.yield %sum : i16
    }
    case 1 {
      %difference = arith.subi %x, %y : i16
      scf.yield %difference : i16
    }
    case 2 {
      %minimum = arith.select %less, %x, %y : i16
      scf.yield %minimum : i16
    }
    case 3 {
      %maximum = arith.select %less, %y, %x : i16
      scf.yield %maximum : i16
    }
    case 4 {
      %chosen = arith.select %predicate, %x, %y : i16
      scf.yield %chosen : i16
    }
    case 5 {
      %masked = arith.andi %x, %y : i16
      %flipped = arith.xori %masked, %z : i16
      scf.yield %flipped : i16
    }
    case 6 {
      %arithmetic = arith.shrsi %x, %distance : i16
      %logical = arith.shrui %x, %distance : i16
      %shifted = arith.select %is_signed, %arithmetic, %logical : i16
      scf.yield %shifted : i16
    }
    default {
      %unassigned = ub.poison : i16
      scf.yield %unassigned : i16
    }
    scf.yield %whole : i16
  }
  return %result, %less : i16, i1
}

// The first four operations, with nothing carried from one byte to the other.
func.func private @lanes(%operation: index, %is_signed: i1, %x: i16, %y: i16, %z: i16) -> i16 {
  %a = func.call @split(%x) : (i16) -> vector<2xi8>
  %b = func.call @split(%y) : (i16) -> vector<2xi8>
  %c = func.call @split(%z) : (i16) -> vector<2xi8>
  %slt = arith.cmpi slt, %a, %b : vector<2xi8>
  %ult = arith.cmpi ult, %a, %b : vector<2xi8>
  %less = arith.select %is_signed, %slt, %ult : vector<2xi1>

  %bytes = scf.index_switch %operation -> vector<2xi8>
  case 0 {
    %product = arith.muli %a, %b : vector<2xi8>
    %sum = arith.addi %product, %c : vector<2xi8>
    scf.yield %sum : vector<2xi8>
  }
  case 1 {
    %difference = arith.subi %a, %b : vector<2xi8>
    scf.yield %difference : vector<2xi8>
  }
  case 2 {
    %minimum = arith.select %less, %a, %b : vector<2xi1>, vector<2xi8>
    scf.yield %minimum : vector<2xi8>
  }
  case 3 {
    %maximum = arith.select %less, %b, %a : vector<2xi1>, vector<2xi8>
    scf.yield %maximum : vector<2xi8>
  }
  default {
    %unassigned = ub.poison : vector<2xi8>
    scf.yield %unassigned : vector<2xi8>
  }
  %joined = vector.bitcast %bytes : vector<2xi8> to vector<1xi16>
  %word = vector.extract %joined[0] : i16 from vector<1xi16>
  return %word : i16
}

func.func private @split(%word: i16) -> vector<2xi8> {
  %whole = vector.broadcast %word : i16 to vector<1xi16>
  %bytes = vector.bitcast %whole : vector<1xi16> to vector<2xi8>
  return %bytes : vector<2xi8>
}
