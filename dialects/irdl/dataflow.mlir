// Untimed operations on words and bits. All are total; docs/ir.md gives their meaning.
irdl.dialect @dataflow {
  irdl.operation @constant {
    %word = irdl.is i16
    %bit = irdl.is i1
    %either = irdl.any_of(%word, %bit)
    irdl.results(result: %either)
    %value = irdl.base "#builtin.integer"
    irdl.attributes {"value" = %value}
  }
  irdl.operation @lookup {
    %word = irdl.is i16
    irdl.operands(index: %word)
    irdl.results(result: %word)
    %contents = irdl.base "#builtin.dense_array"
    irdl.attributes {"contents" = %contents}
  }
  irdl.operation @select {
    %word = irdl.is i16
    %bit = irdl.is i1
    %either = irdl.any_of(%word, %bit)
    irdl.operands(condition: %bit, if_set: %either, if_clear: %either)
    irdl.results(result: %either)
  }
  irdl.operation @and {
    %word = irdl.is i16
    %bit = irdl.is i1
    %either = irdl.any_of(%word, %bit)
    irdl.operands(left: %either, right: %either)
    irdl.results(result: %either)
  }
  irdl.operation @or {
    %word = irdl.is i16
    %bit = irdl.is i1
    %either = irdl.any_of(%word, %bit)
    irdl.operands(left: %either, right: %either)
    irdl.results(result: %either)
  }
  irdl.operation @xor {
    %word = irdl.is i16
    %bit = irdl.is i1
    %either = irdl.any_of(%word, %bit)
    irdl.operands(left: %either, right: %either)
    irdl.results(result: %either)
  }
  irdl.operation @add {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @sub {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @mul {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umul_middle {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smul_middle {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umul_high {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smul_high {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @udiv {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @urem {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @sdiv {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @srem {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @shl {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @lshr {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @ashr {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umin {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umax {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smin {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smax {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fadd {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fsub {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fmul {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fmin {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fmax {
    %word = irdl.is i16
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @eq {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @ne {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @ult {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @ule {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @slt {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @sle {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @feq {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @flt {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @abs {
    %word = irdl.is i16
    irdl.operands(value: %word)
    irdl.results(result: %word)
  }
}
