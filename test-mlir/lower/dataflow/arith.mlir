// Operations of arith become primitives with the same signedness, between named ports.
// RUN: cgra-opt %s --cgra-dataflow --validate-each | FileCheck %s

// CHECK: module @k {{.*}}cgra.stage = "dataflow"
// CHECK: %[[A:.*]] = "cgra.input"() {cycle = 0 : i64, name = "a", type = i16}
// CHECK: %[[B:.*]] = "cgra.input"() {cycle = 0 : i64, name = "b", type = i16}
// CHECK-DAG: %[[S:.*]] = "dataflow.ashr"(%[[A]], %[[B]])
// CHECK-DAG: %[[U:.*]] = "dataflow.lshr"(%[[A]], %[[B]])
// CHECK-DAG: %[[GT:.*]] = "dataflow.slt"(%[[B]], %[[A]])
// CHECK: %[[R:.*]] = "dataflow.select"(%[[GT]], %[[S]], %[[U]])
// CHECK: "cgra.output"(%[[R]]) {cycle = 0 : i64, name = "result", type = i16}
func.func @k(%a: i16, %b: i16) -> i16 {
  %s = arith.shrsi %a, %b : i16
  %u = arith.shrui %a, %b : i16
  %gt = arith.cmpi sgt, %a, %b : i16
  %r = arith.select %gt, %s, %u : i16
  return %r : i16
}
