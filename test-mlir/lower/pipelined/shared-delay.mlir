// Users of one value at different depths share a chain of registers.
// RUN: cgra-opt %s --cgra-pipeline --validate-each | FileCheck %s --implicit-check-not=fabric.register
// CHECK: %[[ONCE:.*]] = "fabric.register"(%0)
// CHECK: "fabric.register"(%[[ONCE]])
// CHECK: "cgra.output"{{.*}}cycle = 3

module @k attributes {cgra.stage = "mapped"} {
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %x:2 = "fabric.pe"(%a, %a) {instruction = "0x10000400010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // a * a
  %y:2 = "fabric.pe"(%x#0, %a) {instruction = "0x10000400010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // x * a
  %z:2 = "fabric.pe"(%y#0, %a) {instruction = "0x10000400010", pins = ["data0", "data1"], operandSegmentSizes = array<i32: 2, 0>} : (i16, i16) -> (i16, i1) // y * a
  "cgra.output"(%z#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
