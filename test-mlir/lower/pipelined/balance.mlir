// Each PE takes a cycle, and shorter word and bit paths get registers to match.
// b and p feed both PEs, so arriving later cannot save their registers.
// RUN: cgra-opt %s --cgra-pipeline --validate-each | FileCheck %s --implicit-check-not=fabric.register
// CHECK: %[[P:.*]] = "cgra.input"() {cycle = 0 : i64, name = "p"
// CHECK: %[[B:.*]] = "cgra.input"() {cycle = 0 : i64, name = "b"
// CHECK-DAG: %[[B1:.*]] = "fabric.register"(%[[B]]) : (i16) -> i16
// CHECK-DAG: %[[P1:.*]] = "fabric.register"(%[[P]]) : (i1) -> i1
// CHECK: "fabric.pe"(%{{.*}}, %[[B1]], %[[P1]])
// CHECK: "cgra.output"{{.*}}cycle = 2

module @k attributes {cgra.stage = "mapped"} {
  %p = "cgra.input"() {name = "p", type = i1, cycle = 0} : () -> i1
  %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
  %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
  %m:2 = "fabric.pe"(%b, %a, %p) {instruction = "0x1000000001000040000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // b if p, else a
  %r:2 = "fabric.pe"(%m#0, %b, %p) {instruction = "0x1000000001000040000c", pins = ["data0", "data1", "bit0"], operandSegmentSizes = array<i32: 2, 1>} : (i16, i16, i1) -> (i16, i1) // m if p, else b
  "cgra.output"(%r#0) {name = "result", type = i16, cycle = 0} : (i16) -> ()
}
