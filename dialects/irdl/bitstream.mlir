// What `design.bs` and `design.io.json` hold.
irdl.dialect @bitstream {
  irdl.operation @write {
    %address = irdl.base "#builtin.integer"
    %data = irdl.base "#builtin.integer"
    irdl.attributes {"address" = %address, "data" = %data}
  }
  irdl.operation @input {
    %name = irdl.base "#builtin.string"
    %type = irdl.base "#builtin.type"
    %cycle = irdl.base "#builtin.integer"
    %tile = irdl.base "#builtin.dense_array"
    irdl.attributes {"name" = %name, "type" = %type, "cycle" = %cycle, "tile" = %tile}
  }
  irdl.operation @output {
    %name = irdl.base "#builtin.string"
    %type = irdl.base "#builtin.type"
    %cycle = irdl.base "#builtin.integer"
    %tile = irdl.base "#builtin.dense_array"
    irdl.attributes {"name" = %name, "type" = %type, "cycle" = %cycle, "tile" = %tile}
  }
}
