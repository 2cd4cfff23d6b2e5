// Resources must exist, be used once and be connected as the fabric allows, even where no output shows it.
// RUN: %exits 1 cgra-opt %s --split-input-file --cgra-validate-routed -o /dev/null | FileCheck %s --implicit-check-not=error:

// A track is used twice.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule %again: word track 0 going east from tile (0, 0) is used twice
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i16) -> i16
  %again = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%t) {tile = array<i64: 1, 0>, name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// Two PEs share a tile.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule %y: the word output of tile (0, 1) is used twice
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i16) -> i16
  %x:2 = "fabric.pe"() {tile = array<i64: 0, 1>, instruction = "0x800000", pins = [], operandSegmentSizes = array<i32: 0, 0>} : () -> (i16, i1) // 1
  %y:2 = "fabric.pe"() {tile = array<i64: 0, 1>, instruction = "0x1000000", pins = [], operandSegmentSizes = array<i32: 0, 0>} : () -> (i16, i1) // 2
  "cgra.output"(%t) {tile = array<i64: 1, 0>, name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// There are only tracks 0 to 4.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule %t: word track 5 going east from tile (0, 0) does not exist
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 5, registered = false} : (i16) -> i16
  "cgra.output"(%t) {tile = array<i64: 1, 0>, name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// A track leaves the array.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule %out: word track 0 going west from tile (0, 0) does not exist
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i16) -> i16
  %out = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "west", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%t) {tile = array<i64: 1, 0>, name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// A PE sits in a memory column.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule %x: tile (3, 1) is no PE tile
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i16) -> i16
  %x:2 = "fabric.pe"() {tile = array<i64: 3, 1>, instruction = "0x800000", pins = [], operandSegmentSizes = array<i32: 0, 0>} : () -> (i16, i1) // 1
  "cgra.output"(%t) {tile = array<i64: 1, 0>, name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// A port is not in the IO row.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule the port a: tile (0, 1) is no IO tile
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 1>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 1>, side = "east", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%t) {tile = array<i64: 1, 1>, name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// A route skips a tile.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule the port result: word input 0 of tile (2, 0) cannot select word track 0 going east from tile (0, 0)
module @before attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
module @after attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "east", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%t) {tile = array<i64: 2, 0>, name = "result", type = i16, cycle = 0} : (i16) -> ()
}

// -----

// The switch box does not join these two tracks.
// CHECK: error: cgra-route miscompiled @before
// CHECK: rule %b2: word track 1 going west from tile (1, 1) cannot select word track 0 going south from tile (1, 0)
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
  %b2 = "fabric.track"(%b1) {tile = array<i64: 1, 1>, side = "west", track = 1, registered = false} : (i16) -> i16
  %d:2 = "fabric.pe"(%a1, %b2) {tile = array<i64: 0, 1>, instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  %d1 = "fabric.track"(%d#0) {tile = array<i64: 0, 1>, side = "north", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%d1) {tile = array<i64: 0, 0>, name = "result", type = i16, cycle = 1} : (i16) -> ()
}
