// Malformed operations are bad input, and are reported at their line.
// RUN: %exits 2 cgra-opt %s --split-input-file --tv-snapshot --tv-check -o /dev/null | FileCheck %s --implicit-check-not=error:

// An operation that the dialect lacks.
// CHECK: malformed.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: {{.*}}dataflow.rotate
module @k attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %r = "dataflow.rotate"(%a) : (i16) -> i16
}

// -----

// Too few operands.
// CHECK: malformed.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: {{.*}}operands
module @k attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %r = "dataflow.add"(%a) : (i16) -> i16
}

// -----

// A type that the fabric does not carry.
// CHECK: malformed.mlir:[[#@LINE+2]]:{{[0-9]+}}: error:
module @k attributes {cgra.stage = "dataflow"} {
  %c = "dataflow.constant"() {value = 1} : () -> i32
}

// -----

// A constant that is no word.
// CHECK: malformed.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: {{.*}}value
module @k attributes {cgra.stage = "dataflow"} {
  %c = "dataflow.constant"() {value = 65536} : () -> i16
}

// -----

// A port wider than its wire.
// CHECK: malformed.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: {{.*}}i2 to i16 or bf16
module @k attributes {cgra.stage = "dataflow"} {
  %a = "cgra.input"() {name = "a", type = i32, cycle = 0} : () -> i16
}

// -----

// An operation of another stage.
// CHECK: malformed.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: fabric.register does not belong in the mapped stage
module @k attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %r = "fabric.register"(%a) : (i16) -> i16
}

// -----

// An instruction of 85 bits.
// CHECK: malformed.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: {{.*}}at most 84 bits
module @k attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a) {instruction = "0x1000000000000000000000", pins = ["data0"], operandSegmentSizes = array<i32: 1, 0>} : (i16) -> (i16, i1)
}

// -----

// A word on a bit pin.
// CHECK: malformed.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: {{.*}}pins
module @k attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %r:2 = "fabric.pe"(%a) {instruction = "0x400000", pins = ["bit0"], operandSegmentSizes = array<i32: 1, 0>} : (i16) -> (i16, i1)
}

// -----

// A ROM of three words.
// CHECK: malformed.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: {{.*}}a power of two
module @k attributes {cgra.stage = "pipelined"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %r = "fabric.rom"(%a) {contents = array<i64: 1, 2, 3>} : (i16) -> i16
}

// -----

// A routed operation with no tile.
// CHECK: malformed.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: {{.*}}tile
module @k attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
}

// -----

// A side that tiles do not have.
// CHECK: malformed.mlir:[[#@LINE+3]]:{{[0-9]+}}: error: {{.*}}east, south, west or north
module @k attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %t = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "up", track = 0, registered = false} : (i16) -> i16
}

// -----

// An address of 33 bits.
// CHECK: malformed.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: {{.*}}address
module @k attributes {cgra.stage = "bitstream"} {
  "bitstream.write"() {address = 0x100000000, data = 0x00000000} : () -> ()
}

// -----

// A stage that does not exist.
// CHECK: malformed.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}} one of dataflow, mapped, pipelined, scheduled, memory, routed, retimed, bitstream
module @k attributes {cgra.stage = "folded"} {
}
