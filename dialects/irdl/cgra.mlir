// The ports of a design. Sample s passes a port in cycle s + `cycle`. Placed ports also have a `tile`.
// From the memory stage on, a port of an application also has an `array`, `extents`, `cycles` and `positions`.
// A word is the integer type of the architecture's `word_bits`, and `%either` is that or i1. The tools check the width.
irdl.dialect @cgra {
  // An argument or a result of an application.
  irdl.operation @array {
    %name = irdl.base "#builtin.string"
    %type = irdl.base "#builtin.type"
    %output = irdl.base "#builtin.integer"
    irdl.attributes {"name" = %name, "type" = %type, "output" = %output}
  }
  // Above a narrower `type` the result has any bits if the module has `cgra.ignores_upper_bits`, and else zeros.
  irdl.operation @input {
    %either = irdl.base "!builtin.integer"
    irdl.results(value: %either)
    %name = irdl.base "#builtin.string"
    %type = irdl.base "#builtin.type"
    %cycle = irdl.base "#builtin.integer"
    irdl.attributes {"name" = %name, "type" = %type, "cycle" = %cycle}
  }
  // Carries the low bits of its operand.
  irdl.operation @output {
    %either = irdl.base "!builtin.integer"
    irdl.operands(value: %either)
    %name = irdl.base "#builtin.string"
    %type = irdl.base "#builtin.type"
    %cycle = irdl.base "#builtin.integer"
    irdl.attributes {"name" = %name, "type" = %type, "cycle" = %cycle}
  }
}
