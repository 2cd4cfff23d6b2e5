// The resources of the array. Placed PEs and ROMs also have a `tile`.
irdl.dialect @fabric {
  // `pins` names the pin that each operand drives.
  irdl.operation @pe {
    %word = irdl.is i16
    %bit = irdl.is i1
    irdl.operands(words: variadic %word, bits: variadic %bit)
    irdl.results(word: %word, bit: %bit)
    %instruction = irdl.base "#builtin.string"
    %pins = irdl.base "#builtin.array"
    irdl.attributes {"instruction" = %instruction, "pins" = %pins}
  }
  // Answers one cycle later.
  irdl.operation @rom {
    %word = irdl.is i16
    irdl.operands(address: %word)
    irdl.results(data: %word)
    %contents = irdl.base "#builtin.dense_array"
    irdl.attributes {"contents" = %contents}
  }
  irdl.operation @register {
    %word = irdl.is i16
    %bit = irdl.is i1
    %either = irdl.any_of(%word, %bit)
    irdl.operands(value: %either)
    irdl.results(result: %either)
  }
  // Leaves `tile` by `side`.
  irdl.operation @track {
    %word = irdl.is i16
    %bit = irdl.is i1
    %either = irdl.any_of(%word, %bit)
    irdl.operands(value: %either)
    irdl.results(result: %either)
    %tile = irdl.base "#builtin.dense_array"
    %side = irdl.base "#builtin.string"
    %track = irdl.base "#builtin.integer"
    %registered = irdl.base "#builtin.integer"
    irdl.attributes {"tile" = %tile, "side" = %side, "track" = %track, "registered" = %registered}
  }
}
