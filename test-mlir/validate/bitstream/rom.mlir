// A ROM's mode and every word of its contents are checked.
// RUN: cgra-opt %s --cgra-validate-bitstream -o /dev/null

// RUN: sed '/^  .*word 1$/s/0x00000014/0x00000015/' %s | %exits 1 cgra-opt --cgra-validate-bitstream | FileCheck %s --check-prefix=WRONG
// WRONG: input a = 1
// WRONG: output result = 21 in cycle 1, but should be 20

// RUN: sed '/^  .*word 1$/d' %s | %exits 1 cgra-opt --cgra-validate-bitstream | FileCheck %s --check-prefix=UNWRITTEN
// UNWRITTEN: state the memory on tile (3, 1) at the start

// RUN: sed '/^  .*address bit$/d' %s | %exits 1 cgra-opt --cgra-validate-bitstream | FileCheck %s --check-prefix=OFF
// OFF: rule the memory on tile (3, 1) is read, but is not set up as a ROM

module @before attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 3, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %down = "fabric.track"(%a) {tile = array<i64: 3, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %t = "fabric.rom"(%down) {tile = array<i64: 3, 1>, contents = array<i64: 10, 20>} : (i16) -> i16
  %up = "fabric.track"(%t) {tile = array<i64: 3, 1>, side = "north", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%up) {tile = array<i64: 3, 0>, name = "result", type = i16, cycle = 1} : (i16) -> ()
}
module @after attributes {cgra.stage = "bitstream"} {
  "bitstream.input"() {name = "a", type = i16, cycle = 0, tile = array<i64: 3, 0>} : () -> ()
  "bitstream.output"() {name = "result", type = i16, cycle = 1, tile = array<i64: 3, 0>} : () -> ()
  "bitstream.write"() {address = 0x00000300, data = 0x00000003} : () -> ()
  "bitstream.write"() {address = 0x20010300, data = 0x00000004} : () -> ()
  "bitstream.write"() {address = 0x00030301, data = 0x00000010} : () -> ()
  "bitstream.write"() {address = 0x00000301, data = 0x00000101} : () -> () // a ROM with one address bit
  "bitstream.write"() {address = 0x00800301, data = 0x0000000A} : () -> () // word 0
  "bitstream.write"() {address = 0x01800301, data = 0x00000014} : () -> () // word 1
  "bitstream.write"() {address = 0x60010301, data = 0x00000004} : () -> ()
  "bitstream.write"() {address = 0x00030300, data = 0x00000006} : () -> ()
}
