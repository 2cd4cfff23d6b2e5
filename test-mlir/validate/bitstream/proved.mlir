// A bitstream is proved against its routed design. This one is Inputs/subtract/design.bs, word by word.
// RUN: cgra-opt %s --split-input-file --cgra-validate-bitstream -o /dev/null

// From the top byte down, an address is register, feature, x and y.
module @before attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {tile = array<i64: 1, 0>, name = "b", type = i16, cycle = 0} : () -> i16
  %a1 = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b1 = "fabric.track"(%b) {tile = array<i64: 1, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b2 = "fabric.track"(%b1) {tile = array<i64: 1, 1>, side = "west", track = 0, registered = false} : (i16) -> i16
  %d:2 = "fabric.pe"(%a1, %b2) {tile = array<i64: 0, 1>, instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  %d1 = "fabric.track"(%d#0) {tile = array<i64: 0, 1>, side = "north", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%d1) {tile = array<i64: 0, 0>, name = "result", type = i16, cycle = 1} : (i16) -> ()
}
module @after attributes {cgra.stage = "bitstream"} {
  "bitstream.input"() {name = "a", type = i16, cycle = 0, tile = array<i64: 0, 0>} : () -> ()
  "bitstream.input"() {name = "b", type = i16, cycle = 0, tile = array<i64: 1, 0>} : () -> ()
  "bitstream.output"() {name = "result", type = i16, cycle = 1, tile = array<i64: 0, 0>} : () -> ()
  "bitstream.write"() {address = 0x00000000, data = 0x00000003} : () -> () // IO tile (0, 0): a word input and a word output
  "bitstream.write"() {address = 0x00000100, data = 0x00000001} : () -> () // IO tile (1, 0): a word input
  "bitstream.write"() {address = 0x20010000, data = 0x00000004} : () -> () // south from (0, 0): a
  "bitstream.write"() {address = 0x20010100, data = 0x00000004} : () -> () // south from (1, 0): b
  "bitstream.write"() {address = 0x40010101, data = 0x00000001} : () -> () // west from (1, 1): what came from the north
  "bitstream.write"() {address = 0x00030001, data = 0x00000010} : () -> () // data0 of (0, 1): from the north
  "bitstream.write"() {address = 0x01030001, data = 0x00000001} : () -> () // data1 of (0, 1): from the east
  "bitstream.write"() {address = 0x00000001, data = 0x00600004} : () -> () // the instruction of (0, 1): a - b, registered
  "bitstream.write"() {address = 0x01000001, data = 0x00000180} : () -> ()
  "bitstream.write"() {address = 0x02000001, data = 0x00002000} : () -> ()
  "bitstream.write"() {address = 0x60010001, data = 0x00000004} : () -> () // north from (0, 1): the PE
  "bitstream.write"() {address = 0x00030000, data = 0x00000006} : () -> () // the output at (0, 0): from the south
}
