// Constants are folded into instructions, and take no PE or pin of their own.
// RUN: cgra-opt %s --cgra-dataflow --cgra-map --validate-each | FileCheck %s --implicit-check-not=fabric.pe --implicit-check-not=dataflow.

// CHECK-LABEL: module @scale 
// CHECK: "fabric.pe"(%{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @scale(%a: i16) -> i16 {
  %c = arith.constant 1234 : i16
  %r = arith.muli %a, %c : i16
  return %r : i16
}

// CHECK-LABEL: module @choose 
// CHECK: "fabric.pe"(%{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @choose(%p: i1) -> i16 {
  %x = arith.constant 7 : i16
  %y = arith.constant -9 : i16
  %r = arith.select %p, %x, %y : i16
  return %r : i16
}

// CHECK-LABEL: module @threshold 
// CHECK: "fabric.pe"(%{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @threshold(%a: i16) -> i1 {
  %c = arith.constant 96 : i16
  %r = arith.cmpi sgt, %a, %c : i16
  return %r : i1
}
