// Faults in the pipeliner are refuted, with a trace.
// RUN: %exits 1 cgra-opt %s --split-input-file --cgra-validate-pipelined -o /dev/null | FileCheck %s --implicit-check-not=error:

// The word paths are balanced, but the one-bit path is not.
// CHECK: error: cgra-pipeline miscompiled @before
// CHECK: input p = [{{0, 1|1, 0}}]
// CHECK: output result[0] = {{.*}} in cycle 2, but should be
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
  %r:2 = "fabric.pe"(%m#0, %b1, %p) {instruction = "0x1800000001800060000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // m if p, else b, registered
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 2} : (i16) -> ()
}

// -----

// The bit path is balanced, but a word path is not.
// CHECK: error: cgra-pipeline miscompiled @before
// CHECK: b = [0, 1]
// CHECK: output result[0] = 1 in cycle 2, but should be 0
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
  %p1 = "fabric.register"(%p) : (i1) -> i1
  %r:2 = "fabric.pe"(%m#0, %b, %p1) {instruction = "0x1800000001800060000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // m if p, else b, registered
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 2} : (i16) -> ()
}

// -----

// A ROM is counted as taking no time.
// CHECK: error: cgra-pipeline miscompiled @before
// CHECK: b = [0, 1]
// CHECK: output result[0] = 11 in cycle 2, but should be 10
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
  %r:2 = "fabric.pe"(%t, %b) {instruction = "0x18000600000", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // t + b, registered
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 2} : (i16) -> ()
}

// -----

// The stated latency is a cycle too long.
// CHECK: error: cgra-pipeline miscompiled @before
// CHECK: output result[0] = {{.*}} in cycle 3, but should be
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
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 3} : (i16) -> ()
}

// -----

// Only the first cycle is wrong: it shows what the register happened to hold.
// CHECK: error: cgra-pipeline miscompiled @before
// CHECK: state the register %c1 at the start = 0
// CHECK: output result = 0, but should be 5
module @before attributes {cgra.stage = "mapped"} {
  %c:2 = "fabric.pe"() {instruction = "0x2800000", pins = [], operandSegmentSizes = array<i32: 0, 0>} : () -> (i16, i1) // 5
  "cgra.output"(%c#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "pipelined"} {
  %c:2 = "fabric.pe"() {instruction = "0x2800000", pins = [], operandSegmentSizes = array<i32: 0, 0>} : () -> (i16, i1) // 5
  %c1 = "fabric.register"(%c#0) : (i16) -> i16
  "cgra.output"(%c1) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// Each sample is mixed with the one before, which never shows while the input stands still.
// CHECK: error: cgra-pipeline miscompiled @before
// CHECK: input a = [1, 0]
// CHECK: output result[1] = 1 in cycle 1, but should be 0
module @before attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %a1 = "fabric.register"(%a) : (i16) -> i16
  %r:2 = "fabric.pe"(%a, %a1) {instruction = "0x10000400024", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a, or a one cycle ago
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// Two PEs feed each other with no register between them.
// CHECK: error: cgra-pipeline miscompiled @before
// CHECK: rule %x: is on a combinational loop
module @before attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %x:2 = "fabric.pe"(%a, %y#0) {instruction = "0x10000400000", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a + y
  %y:2 = "fabric.pe"(%x#0) {instruction = "0x400000", pins = ["data0"], operandSegmentSizes = array<i32: 1, 0>} : (i16) -> (i16, i1) // x
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
