// The resources of the array. Placed cores also have a `tile`.
// A word is the integer type of the architecture's `word_bits`, and `%either` is that or i1. The tools check the width.
irdl.dialect @fabric {
  // `pins` names the pin that each operand drives.
  irdl.operation @pe {
    %word = irdl.base "!builtin.integer"
    %bit = irdl.is i1
    irdl.operands(words: variadic %word, bits: variadic %bit)
    irdl.results(word: %word, bit: %bit)
    %instruction = irdl.base "#builtin.string"
    %pins = irdl.base "#builtin.array"
    irdl.attributes {"instruction" = %instruction, "pins" = %pins}
  }
  // Answers one cycle later.
  irdl.operation @rom {
    %word = irdl.base "!builtin.integer"
    irdl.operands(address: %word)
    irdl.results(data: %word)
    %contents = irdl.base "#builtin.dense_array"
    irdl.attributes {"contents" = %contents}
  }
  irdl.operation @register {
    %either = irdl.base "!builtin.integer"
    irdl.operands(value: %either)
    irdl.results(result: %either)
  }
  // Leaves `tile` by `side`.
  irdl.operation @track {
    %either = irdl.base "!builtin.integer"
    irdl.operands(value: %either)
    irdl.results(result: %either)
    %tile = irdl.base "#builtin.dense_array"
    %side = irdl.base "#builtin.string"
    %track = irdl.base "#builtin.integer"
    %registered = irdl.base "#builtin.integer"
    irdl.attributes {"tile" = %tile, "side" = %side, "track" = %track, "registered" = %registered}
  }
  // A wire that marks where a kernel had this input.
  irdl.operation @enter {
    %either = irdl.base "!builtin.integer"
    irdl.operands(value: %either)
    irdl.results(result: %either)
    %name = irdl.base "#builtin.string"
    %type = irdl.base "#builtin.type"
    %cycle = irdl.base "#builtin.integer"
    irdl.attributes {"name" = %name, "type" = %type, "cycle" = %cycle}
  }
  // The same for an output.
  irdl.operation @leave {
    %either = irdl.base "!builtin.integer"
    irdl.operands(value: %either)
    irdl.results(result: %either)
    %name = irdl.base "#builtin.string"
    %type = irdl.base "#builtin.type"
    %cycle = irdl.base "#builtin.integer"
    irdl.attributes {"name" = %name, "type" = %type, "cycle" = %cycle}
  }
  // Has the attributes of a generator twice, after `write_` and after `read_`. Their values are addresses.
  irdl.operation @storage {
    %word = irdl.base "!builtin.integer"
    irdl.operands(written: %word)
    irdl.results(read: %word)
    %bank = irdl.base "#builtin.string"
    irdl.attributes {"bank" = %bank}
  }
  // Nested counters, with the first `cycle` and `value`, and what each loop adds to them when it advances.
  irdl.operation @generator {
    %either = irdl.base "!builtin.integer"
    irdl.results(result: %either)
    %extents = irdl.base "#builtin.dense_array"
    %cycle = irdl.base "#builtin.integer"
    %cycle_steps = irdl.base "#builtin.dense_array"
    %value = irdl.base "#builtin.integer"
    %value_steps = irdl.base "#builtin.dense_array"
    irdl.attributes {"extents" = %extents, "cycle" = %cycle, "cycle_steps" = %cycle_steps, "value" = %value, "value_steps" = %value_steps}
  }
}
