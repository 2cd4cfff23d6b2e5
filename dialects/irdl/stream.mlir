// How the kernels of an application are joined. Maps and sets are over the loops of `statement`.
irdl.dialect @stream {
  // One sample of a kernel for each iteration. Once scheduled, it also has a `schedule`.
  irdl.operation @statement {
    %name = irdl.base "#builtin.string"
    %extents = irdl.base "#builtin.dense_array"
    irdl.attributes {"name" = %name, "extents" = %extents}
  }
  // A buffer that the host fills from an array.
  irdl.operation @feed {
    %name = irdl.base "#builtin.string"
    %statement = irdl.base "#builtin.string"
    %array = irdl.base "#builtin.integer"
    %element = irdl.base "#builtin.affine_map"
    irdl.attributes {"name" = %name, "statement" = %statement, "array" = %array, "element" = %element}
  }
  // A buffer that the output `name` fills. As a hint it may have a `store`, or the `load` that it copies.
  irdl.operation @write {
    %name = irdl.base "#builtin.string"
    %statement = irdl.base "#builtin.string"
    %memref = irdl.base "#builtin.string"
    %element = irdl.base "#builtin.affine_map"
    irdl.attributes {"name" = %name, "statement" = %statement, "memref" = %memref, "element" = %element}
  }
  // A hint: the words of a buffer are what a store writes in `iteration`. It may have a `when`.
  irdl.operation @holds {
    %buffer = irdl.base "#builtin.string"
    %store = irdl.base "#builtin.integer"
    %iteration = irdl.base "#builtin.affine_map"
    irdl.attributes {"buffer" = %buffer, "store" = %store, "iteration" = %iteration}
  }
  // The input `name` carries the word that `iteration` of the producer wrote. It may have a `when`.
  irdl.operation @read {
    %name = irdl.base "#builtin.string"
    %statement = irdl.base "#builtin.string"
    %buffer = irdl.base "#builtin.string"
    %iteration = irdl.base "#builtin.affine_map"
    %load = irdl.base "#builtin.integer"
    irdl.attributes {"name" = %name, "statement" = %statement, "buffer" = %buffer, "iteration" = %iteration, "load" = %load}
  }
  // A hint: a read of a constant, which the kernel holds itself.
  irdl.operation @known {
    %statement = irdl.base "#builtin.string"
    %store = irdl.base "#builtin.integer"
    %iteration = irdl.base "#builtin.affine_map"
    %load = irdl.base "#builtin.integer"
    irdl.attributes {"statement" = %statement, "store" = %store, "iteration" = %iteration, "load" = %load}
  }
  // A hint: a read of a word that no store wrote, which the kernel holds itself. It may have a `when`.
  irdl.operation @constant {
    %statement = irdl.base "#builtin.string"
    %value = irdl.base "#builtin.integer"
    %load = irdl.base "#builtin.integer"
    irdl.attributes {"statement" = %statement, "value" = %value, "load" = %load}
  }
  // The input `name` carries the low bits of `value`, or as a bit whether it is at least 0.
  irdl.operation @index {
    %name = irdl.base "#builtin.string"
    %statement = irdl.base "#builtin.string"
    %value = irdl.base "#builtin.affine_map"
    irdl.attributes {"name" = %name, "statement" = %statement, "value" = %value}
  }
  // The words of the iterations from `first` to `last` go to an array. Once scheduled, it may have a `delay`.
  irdl.operation @export {
    %name = irdl.base "#builtin.string"
    %buffer = irdl.base "#builtin.string"
    %array = irdl.base "#builtin.integer"
    %first = irdl.base "#builtin.dense_array"
    %last = irdl.base "#builtin.dense_array"
    %element = irdl.base "#builtin.affine_map"
    irdl.attributes {"name" = %name, "buffer" = %buffer, "array" = %array, "first" = %first, "last" = %last, "element" = %element}
  }
  // A hint: which loops of the source were unrolled or split. It may have `widths` and `scan_lanes`.
  irdl.operation @loops {
    %factors = irdl.base "#builtin.dense_array"
    irdl.attributes {"factors" = %factors}
  }
}
