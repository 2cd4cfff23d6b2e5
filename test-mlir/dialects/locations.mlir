// Source locations survive to the bitstream stage.
// RUN: cgra-opt %s --cgra-dataflow --cgra-map --cgra-pipeline --cgra-route --cgra-bitstream --mlir-print-debuginfo --mlir-print-local-scope | FileCheck %s
// CHECK: cgra.stage = "bitstream"

func.func @k(%a: i16, %b: i16) -> i16 {
  // CHECK-DAG: "bitstream.write"{{.*}}locations.mlir":[[#@LINE+1]]:8
  %m = arith.muli %a, %b : i16
  // CHECK-DAG: "bitstream.write"{{.*}}locations.mlir":[[#@LINE+1]]:8
  %r = arith.xori %m, %b : i16
  return %r : i16
}
