// Untimed operations on words and bits. All are total; docs/ir.md gives their meaning.
// A word is the integer type of the architecture's `word_bits`, and `%either` is that or i1. The tools check the width.
irdl.dialect @dataflow {
  irdl.operation @constant {
    %either = irdl.base "!builtin.integer"
    irdl.results(result: %either)
    %value = irdl.base "#builtin.integer"
    irdl.attributes {"value" = %value}
  }
  irdl.operation @lookup {
    %word = irdl.base "!builtin.integer"
    irdl.operands(index: %word)
    irdl.results(result: %word)
    %contents = irdl.base "#builtin.dense_array"
    irdl.attributes {"contents" = %contents}
  }
  irdl.operation @select {
    %bit = irdl.is i1
    %either = irdl.base "!builtin.integer"
    irdl.operands(condition: %bit, if_set: %either, if_clear: %either)
    irdl.results(result: %either)
  }
  irdl.operation @and {
    %either = irdl.base "!builtin.integer"
    irdl.operands(left: %either, right: %either)
    irdl.results(result: %either)
  }
  irdl.operation @or {
    %either = irdl.base "!builtin.integer"
    irdl.operands(left: %either, right: %either)
    irdl.results(result: %either)
  }
  irdl.operation @xor {
    %either = irdl.base "!builtin.integer"
    irdl.operands(left: %either, right: %either)
    irdl.results(result: %either)
  }
  irdl.operation @add {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @sub {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @mul {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umul_middle {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smul_middle {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umul_high {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smul_high {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @udiv {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @urem {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @sdiv {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @srem {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @shl {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @lshr {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @ashr {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umin {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @umax {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smin {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @smax {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fadd {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fsub {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fmul {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fmin {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @fmax {
    %word = irdl.base "!builtin.integer"
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %word)
  }
  irdl.operation @eq {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @ne {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @ult {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @ule {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @slt {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @sle {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @feq {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @flt {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(left: %word, right: %word)
    irdl.results(result: %bit)
  }
  irdl.operation @abs {
    %word = irdl.base "!builtin.integer"
    irdl.operands(value: %word)
    irdl.results(result: %word)
  }
}
