// cgra-opt reads standard input, and runs lowerings and validators as named passes.
// RUN: cgra-opt --cgra-dataflow --cgra-map --cgra-pipeline --cgra-route --cgra-bitstream --validate-each < %s | FileCheck %s
// RUN: cgra-opt - --tv-snapshot --cgra-dataflow --cgra-validate-dataflow \
// RUN:   --cgra-map --cgra-validate-mapped \
// RUN:   --cgra-pipeline --cgra-validate-pipelined \
// RUN:   --cgra-route --cgra-validate-routed \
// RUN:   --cgra-bitstream --cgra-validate-bitstream < %s | FileCheck %s
// CHECK: module @k {{.*}}cgra.stage = "bitstream"

// MLIR's own passes can be validated too.
// RUN: cgra-opt %s --pass-pipeline='builtin.module(tv-snapshot,canonicalize,cse,tv-check)' | FileCheck %s --check-prefix=FOLDED
// RUN: cgra-opt %s --canonicalize --validate-each | FileCheck %s --check-prefix=FOLDED
// FOLDED: func.func @k
// FOLDED-NEXT: arith.muli %arg0, %arg1

func.func @k(%a: i16, %b: i16) -> i16 {
  %zero = arith.constant 0 : i16
  %s = arith.addi %a, %zero : i16
  %r = arith.muli %s, %b : i16
  return %r : i16
}
