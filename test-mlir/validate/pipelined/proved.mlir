// Balanced pipelines are proved for all cycles.
// RUN: cgra-opt %s --split-input-file --cgra-validate-pipelined -o /dev/null

// Word and bit paths are balanced. What the registers hold at the start raises no false alarm.
module @before attributes {cgra.stage = "mapped"} {
  %p = "cgra.input"() {name = "p", type = i1, cycle = 0} : () -> i1
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %m:2 = "fabric.pe"(%a, %a) {instruction = "0x10000400010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a * a
  %r:2 = "fabric.pe"(%m#0, %b, %p) {instruction = "0x1000000001000040000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // m if p, else b
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "pipelined"} {
  %p = "cgra.input"() {name = "p", type = i1, cycle = 0} : () -> i1
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %m:2 = "fabric.pe"(%a, %a) {instruction = "0x18000600010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a * a, registered
  %b1 = "fabric.register"(%b) : (i16) -> i16
  %p1 = "fabric.register"(%p) : (i1) -> i1
  %r:2 = "fabric.pe"(%m#0, %b1, %p1) {instruction = "0x1800000001800060000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // m if p, else b, registered
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 2} : (i16) -> ()
}

// -----

// A ROM takes a cycle, and the other operand waits for it.
module @before attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %t = "dataflow.lookup"(%a) {contents = array<i64: 10, 20, 30, 40>} : (i16) -> i16
  %r:2 = "fabric.pe"(%t, %b) {instruction = "0x10000400000", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // t + b
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %t = "fabric.rom"(%a) {contents = array<i64: 10, 20, 30, 40>} : (i16) -> i16
  %b1 = "fabric.register"(%b) : (i16) -> i16
  %r:2 = "fabric.pe"(%t, %b1) {instruction = "0x18000600000", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // t + b, registered
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 2} : (i16) -> ()
}

// -----

// Inputs may arrive late in place of being delayed.
module @before attributes {cgra.stage = "mapped"} {
  %p = "cgra.input"() {name = "p", type = i1, cycle = 0} : () -> i1
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %m:2 = "fabric.pe"(%a, %a) {instruction = "0x10000400010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a * a
  %r:2 = "fabric.pe"(%m#0, %b, %p) {instruction = "0x1000000001000040000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // m if p, else b
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "pipelined"} {
  %p = "cgra.input"() {name = "p", type = i1, cycle = 1} : () -> i1
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 1} : () -> i16
  %m:2 = "fabric.pe"(%a, %a) {instruction = "0x18000600010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a * a, registered
  %r:2 = "fabric.pe"(%m#0, %b, %p) {instruction = "0x1800000001800060000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // m if p, else b, registered
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 2} : (i16) -> ()
}

// -----

// A constant is promised only once it has passed its register.
module @before attributes {cgra.stage = "mapped"} {
  %c:2 = "fabric.pe"() {instruction = "0x2800000", pins = [], operandSegmentSizes = array<i32: 0, 0>} : () -> (i16, i1) // 5
  "cgra.output"(%c#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "pipelined"} {
  %c:2 = "fabric.pe"() {instruction = "0x2800000", pins = [], operandSegmentSizes = array<i32: 0, 0>} : () -> (i16, i1) // 5
  %c1 = "fabric.register"(%c#0) : (i16) -> i16
  "cgra.output"(%c1) {name = "result", type = i16, cycle = 1} : (i16) -> ()
}
