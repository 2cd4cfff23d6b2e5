// source.mlir, placed. %left1 is the register between the two pixels of the lower row, and %line delays the upper.
module @edges attributes {cgra.stage = "routed"} {
  "cgra.array"() {name = "in", type = memref<16x64xi16>, output = false} : () -> ()
  "cgra.array"() {name = "out", type = memref<15x63xi16>, output = true} : () -> ()
  %in = "cgra.input"() {tile = array<i64: 8, 0>, name = "in", type = i16, cycle = 0, array = 0, extents = array<i64: 1024>, cycles = affine_map<(d0) -> (d0 + 1)>, positions = affine_map<(d0) -> (d0)>} : () -> i16
  %in1 = "fabric.track"(%in) {tile = array<i64: 8, 0>, side = "south", track = 4, registered = false} : (i16) -> i16
  %square:2 = "fabric.pe"(%in1, %in1) {tile = array<i64: 8, 1>, instruction = "0x000000000018000600010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1)
  %here1 = "fabric.track"(%square#0) {tile = array<i64: 8, 1>, side = "west", track = 4, registered = false} : (i16) -> i16
  %here2 = "fabric.track"(%here1) {tile = array<i64: 7, 1>, side = "south", track = 4, registered = false} : (i16) -> i16
  %here3 = "fabric.track"(%here2) {tile = array<i64: 7, 2>, side = "west", track = 1, registered = false} : (i16) -> i16
  %left1 = "fabric.track"(%square#0) {tile = array<i64: 8, 1>, side = "west", track = 3, registered = true} : (i16) -> i16
  %left2 = "fabric.track"(%left1) {tile = array<i64: 7, 1>, side = "south", track = 0, registered = false} : (i16) -> i16
  %left3 = "fabric.track"(%left2) {tile = array<i64: 7, 2>, side = "west", track = 0, registered = false} : (i16) -> i16
  %line = "fabric.storage"(%left1) {tile = array<i64: 7, 1>, bank = "memory tile", write_extents = array<i64: 1024>, write_cycle = 3, write_cycle_steps = array<i64: 1>, write_value = 0, write_value_steps = array<i64: 1>, read_extents = array<i64: 1024>, read_cycle = 66, read_cycle_steps = array<i64: 1>, read_value = 0, read_value_steps = array<i64: 1>} : (i16) -> i16
  %above = "fabric.track"(%line) {tile = array<i64: 7, 1>, side = "west", track = 3, registered = false} : (i16) -> i16
  %step:2 = "fabric.pe"(%here3, %left3) {tile = array<i64: 6, 2>, instruction = "0x020000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1)
  %step1 = "fabric.track"(%step#0) {tile = array<i64: 6, 2>, side = "north", track = 4, registered = false} : (i16) -> i16
  %edge:2 = "fabric.pe"(%above, %step1) {tile = array<i64: 6, 1>, instruction = "0x00000000001800060002c", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1)
  %edge1 = "fabric.track"(%edge#0) {tile = array<i64: 6, 1>, side = "north", track = 4, registered = false} : (i16) -> i16
  "cgra.output"(%edge1) {tile = array<i64: 6, 0>, name = "out.out", type = i16, cycle = 0, array = 1, extents = array<i64: 15, 63>, cycles = affine_map<(d0, d1) -> (d0 * 64 + d1 + 69)>, positions = affine_map<(d0, d1) -> (d0 * 63 + d1)>} : (i16) -> ()
}
