// Correctly configured PEs are proved against their dataflow graphs.
// RUN: cgra-opt %s --split-input-file --cgra-validate-mapped -o /dev/null

// A minimum, as a comparison and a selection.
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %min = "dataflow.smin"(%a, %b) : (i16, i16) -> i16
  "cgra.output"(%min) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt:2 = "fabric.pe"(%a, %b) {instruction = "0x200000000100004b0004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, cond = signed less
  %min:2 = "fabric.pe"(%a, %b, %lt#1) {instruction = "0x1000000001000040000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // a if lt, else b
  "cgra.output"(%min#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// The middle bits of a signed product.
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r = "dataflow.smul_middle"(%a, %b) : (i16, i16) -> i16
  "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a, %b) {instruction = "0x10000400094", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // mul middle, signed
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// A signed comparison, read from the flags of a subtraction.
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt = "dataflow.slt"(%a, %b) : (i16, i16) -> i1
  "cgra.output"(%lt) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt:2 = "fabric.pe"(%a, %b) {instruction = "0x200000000100004b0004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, cond = signed less
  "cgra.output"(%lt#1) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}

// -----

// Two operations and a constant in one instruction.
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %c = "dataflow.constant"() {value = 3} : () -> i16
  %m = "dataflow.mul"(%a, %c) : (i16, i16) -> i16
  %r = "dataflow.add"(%m, %b) : (i16, i16) -> i16
  "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a, %b) {instruction = "0x400060000400030", pins = ["data0", "data2"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a * 3 + b
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
