// a enters at (0, 0) and b at (1, 0). The PE at (0, 1) subtracts, and the result leaves at (0, 0).
module @subtract attributes {cgra.stage = "routed"} {
  %a = "cgra.input"() {tile = array<i64: 0, 0>, name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {tile = array<i64: 1, 0>, name = "b", type = i16, cycle = 0} : () -> i16
  %a1 = "fabric.track"(%a) {tile = array<i64: 0, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b1 = "fabric.track"(%b) {tile = array<i64: 1, 0>, side = "south", track = 0, registered = false} : (i16) -> i16
  %b2 = "fabric.track"(%b1) {tile = array<i64: 1, 1>, side = "west", track = 0, registered = false} : (i16) -> i16
  %d:2 = "fabric.pe"(%a1, %b2) {tile = array<i64: 0, 1>, instruction = "0x20000000018000600004", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a - b, registered
  %d1 = "fabric.track"(%d#0) {tile = array<i64: 0, 1>, side = "north", track = 0, registered = false} : (i16) -> i16
  "cgra.output"(%d1) {tile = array<i64: 0, 0>, name = "result", type = i16, cycle = 1} : (i16) -> ()
}
