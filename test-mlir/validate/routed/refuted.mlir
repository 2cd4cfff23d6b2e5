// Routes that change the circuit are refuted.
// RUN: %exits 1 cgra-opt %s --split-input-file --cgra-validate-routed -o /dev/null | FileCheck %s --implicit-check-not=error:

// The valid signal is wired to another output port.
// CHECK: error: cgra-route miscompiled @before
// CHECK: output flag_out = {{[01]}}, but should be
module @before attributes {cgra.stage = "pipelined"} {
  %flag = "cgra.input"() {name = "flag", type = i1, cycle = 0} : () -> i1
  %valid = "cgra.input"() {name = "valid", type = i1, cycle = 0} : () -> i1
  "cgra.output"(%flag) {name = "flag_out", type = i1, cycle = 0} : (i1) -> ()
  "cgra.output"(%valid) {name = "valid_out", type = i1, cycle = 0} : (i1) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %flag = "cgra.input"() {tile = array<i64: 0, 0>, name = "flag", type = i1, cycle = 0} : () -> i1
  %valid = "cgra.input"() {tile = array<i64: 2, 0>, name = "valid", type = i1, cycle = 0} : () -> i1
  %f = "fabric.track"(%flag) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i1) -> i1
  %v = "fabric.track"(%valid) {tile = array<i64: 2, 0>, side = "east", track = 0, registered = false} : (i1) -> i1
  "cgra.output"(%v) {tile = array<i64: 3, 0>, name = "flag_out", type = i1, cycle = 0} : (i1) -> ()
  "cgra.output"(%f) {tile = array<i64: 1, 0>, name = "valid_out", type = i1, cycle = 0} : (i1) -> ()
}

// -----

// A register is absorbed into a PE, although an output needed it too.
// CHECK: error: cgra-route miscompiled @before
// CHECK: input a = [0, 1]
// CHECK: output copy[0] = 1 in cycle 1, but should be 0
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %a1 = "fabric.register"(%a) : (i16) -> i16
  %n:2 = "fabric.pe"(%a1) {instruction = "0x1fffe000040002c", pins = ["data0"], operandSegmentSizes = array<i32: 1, 0>} : (i16) -> (i16, i1) // not a1
  "cgra.output"(%n#0) {name = "inverse", type = i16, cycle = 1} : (i16) -> ()
  "cgra.output"(%a1) {name = "copy", type = i16, cycle = 1} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %down = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %n:2 = "fabric.pe"(%down) {tile = array<i64: 0, 1>, instruction = "0x1fffe000060002c", pins = ["data0"], operandSegmentSizes = array<i32: 1, 0>} : (i16) -> (i16, i1) // not a, registered
  %up = "fabric.track"(%n#0) {tile = array<i64: 0, 1>, side = "north", track = 0, registered = false} : (i16) -> i16
  %across = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%up) {tile = array<i64: 0, 0>, name = "inverse", type = i16, cycle = 1} : (i16) -> ()
  "cgra.output"(%across) {tile = array<i64: 1, 0>, name = "copy", type = i16, cycle = 1} : (i16) -> ()
}

// -----

// The operands reach each other's pins.
// CHECK: error: cgra-route miscompiled @before
// CHECK: after PE %d (sub) = {{-?1}} on tile (0, 1) in cycle 1
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %d:2 = "fabric.pe"(%a, %b) {instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  "cgra.output"(%d#0) {name = "result", type = i16, cycle = 1} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {tile = array<i64: 1, 0>, name = "b", type = i16, cycle = 0} : () -> i16
  %a1 = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b1 = "fabric.track"(%b) {tile = array<i64: 1, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b2 = "fabric.track"(%b1) {tile = array<i64: 1, 1>, side = "west", track = 0, registered = false} : (i16) -> i16
  %d:2 = "fabric.pe"(%b2, %a1) {tile = array<i64: 0, 1>, instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  %d1 = "fabric.track"(%d#0) {tile = array<i64: 0, 1>, side = "north", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%d1) {tile = array<i64: 0, 0>, name = "result", type = i16, cycle = 1} : (i16) -> ()
}

// -----

// A track's register is switched on by mistake.
// CHECK: error: cgra-route miscompiled @before
// CHECK: input {{.*}}b = [
// CHECK: output result[
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %d:2 = "fabric.pe"(%a, %b) {instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  "cgra.output"(%d#0) {name = "result", type = i16, cycle = 1} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {tile = array<i64: 1, 0>, name = "b", type = i16, cycle = 0} : () -> i16
  %a1 = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b1 = "fabric.track"(%b) {tile = array<i64: 1, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b2 = "fabric.track"(%b1) {tile = array<i64: 1, 1>, side = "west", track = 0, registered = true} : (i16) -> i16
  %d:2 = "fabric.pe"(%a1, %b2) {tile = array<i64: 0, 1>, instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  %d1 = "fabric.track"(%d#0) {tile = array<i64: 0, 1>, side = "north", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%d1) {tile = array<i64: 0, 0>, name = "result", type = i16, cycle = 1} : (i16) -> ()
}

// -----

// The output is delayed, and says so; but the router may not change the timing.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule the port result moved from cycle 1 to cycle 2
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %d:2 = "fabric.pe"(%a, %b) {instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  "cgra.output"(%d#0) {name = "result", type = i16, cycle = 1} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {tile = array<i64: 1, 0>, name = "b", type = i16, cycle = 0} : () -> i16
  %a1 = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b1 = "fabric.track"(%b) {tile = array<i64: 1, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b2 = "fabric.track"(%b1) {tile = array<i64: 1, 1>, side = "west", track = 0, registered = false} : (i16) -> i16
  %d:2 = "fabric.pe"(%a1, %b2) {tile = array<i64: 0, 1>, instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  %d1 = "fabric.track"(%d#0) {tile = array<i64: 0, 1>, side = "north", track = 0, registered = true} : (i16) -> i16
  "cgra.output"(%d1) {tile = array<i64: 0, 0>, name = "result", type = i16, cycle = 2} : (i16) -> ()
}
