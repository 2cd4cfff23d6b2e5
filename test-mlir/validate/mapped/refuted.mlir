// Faults in the mapper are refuted.
// RUN: %exits 1 cgra-opt %s --split-input-file --cgra-validate-mapped -o /dev/null | FileCheck %s --implicit-check-not=error:

// The arms of a selection are exchanged, so the minimum is a maximum.
// CHECK: error: cgra-map miscompiled @before
// CHECK: before %{{.*}} (smin) = 0
// CHECK: after PE %{{.*}} (select) = 1
// CHECK: output result = 1, but should be 0
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %min = "dataflow.smin"(%a, %b) : (i16, i16) -> i16 loc("k.mlir":2:10)
  "cgra.output"(%min) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt:2 = "fabric.pe"(%a, %b) {instruction = "0x200000000100004b0004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) loc("k.mlir":2:10) // a - b, cond = signed less
  %min:2 = "fabric.pe"(%b, %a, %lt#1) {instruction = "0x1000000001000040000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) loc("k.mlir":2:10) // b if lt, else a
  "cgra.output"(%min#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// The middle of a signed product is taken from operands that were not sign-extended.
// CHECK: error: cgra-map miscompiled @before
// CHECK: before %r (smul_middle) = -1
// CHECK: after PE %{{.*}} (mul middle) = 255
// CHECK: output result = 255, but should be -1
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r = "dataflow.smul_middle"(%a, %b) : (i16, i16) -> i16 loc("%r"("k.mlir":2:8))
  "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a, %b) {instruction = "0x10000400014", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) loc("%r"("k.mlir":2:8)) // mul middle, unsigned
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// A comparison subtracts with no carry in, so equal words count as less.
// CHECK: error: cgra-map miscompiled @before
// CHECK: input a = 0, b = 0
// CHECK: after PE %lt (sub, cond = signed less) = 1
// CHECK: output result = 1, but should be 0
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt = "dataflow.slt"(%a, %b) : (i16, i16) -> i1
  "cgra.output"(%lt) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt:2 = "fabric.pe"(%a, %b) {instruction = "0x100004b0004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b - 1, cond = signed less
  "cgra.output"(%lt#1) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}

// -----

// The flag selector keeps its default, the zero flag.
// CHECK: error: cgra-map miscompiled @before
// CHECK: after PE %lt (sub, cond = zero)
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt = "dataflow.slt"(%a, %b) : (i16, i16) -> i1
  "cgra.output"(%lt) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt:2 = "fabric.pe"(%a, %b) {instruction = "0x20000000010000400004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, cond = zero
  "cgra.output"(%lt#1) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}

// -----

// A signed comparison reads the carry, as an unsigned one would.
// CHECK: error: cgra-map miscompiled @before
// CHECK: input {{.*}} = -1
// CHECK: after PE %lt (sub, cond = carry clear)
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt = "dataflow.slt"(%a, %b) : (i16, i16) -> i1
  "cgra.output"(%lt) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %lt:2 = "fabric.pe"(%a, %b) {instruction = "0x20000000010000430004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, cond = carry clear
  "cgra.output"(%lt#1) {name = "result", type = i1, cycle = 0} : (i1) -> ()
}

// -----

// The select bit is given the second slot, which is a data operand's. That operand moves on to the third,
// and the PE reads neither where it should.
// CHECK: error: cgra-map miscompiled @before
// CHECK: after PE %r (select) = 0
// CHECK: output result = 0, but should be 1
module @before attributes {cgra.stage = "dataflow"} {
  %p = "cgra.input"() {name = "p", type = i1, cycle = 0} : () -> i1
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r = "dataflow.select"(%p, %a, %b) : (i1, i16, i16) -> i16
  "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %p = "cgra.input"() {name = "p", type = i1, cycle = 0} : () -> i1
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a, %b, %p) {instruction = "0x8000040000000040000c", pins = ["data0", "data2", "bit1"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // a if 0, else 0
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// The wrong constant is folded into the instruction.
// CHECK: error: cgra-map miscompiled @before
// CHECK: input a = 1, b = 0
// CHECK: output result = 2, but should be 3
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
  %r:2 = "fabric.pe"(%a, %b) {instruction = "0x400040000400030", pins = ["data0", "data2"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a * 2 + b
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// The instruction reads a pin that nothing drives.
// CHECK: error: cgra-map miscompiled @before
// CHECK: rule data1 of PE %r is read, but left floating
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r = "dataflow.smul_middle"(%a, %b) : (i16, i16) -> i16
  "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a) {instruction = "0x10000400094", pins = ["data0"], operandSegmentSizes = array<i32: 1, 0>} : (i16) -> (i16, i1) // mul middle, signed
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// Only the pipeliner may move a port in time.
// CHECK: error: cgra-map miscompiled @before
// CHECK: rule the port result moved from cycle 0 to cycle 1
module @before attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r = "dataflow.smul_middle"(%a, %b) : (i16, i16) -> i16
  "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a, %b) {instruction = "0x18000600094", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // mul middle, signed, registered
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 1} : (i16) -> ()
}
