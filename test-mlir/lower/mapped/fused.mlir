// Multiply-add, three-way add, clamp and three-input logic each take one PE.
// RUN: cgra-opt %s --cgra-dataflow --cgra-map --validate-each | FileCheck %s --implicit-check-not=fabric.pe --implicit-check-not=dataflow.

// CHECK-LABEL: module @multiply_add 
// CHECK: "fabric.pe"(%{{[0-9]+}}, %{{[0-9]+}}, %{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @multiply_add(%a: i16, %b: i16, %c: i16) -> i16 {
  %m = arith.muli %a, %b : i16
  %r = arith.addi %c, %m : i16
  return %r : i16
}

// CHECK-LABEL: module @three_way_add 
// CHECK: "fabric.pe"(%{{[0-9]+}}, %{{[0-9]+}}, %{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @three_way_add(%a: i16, %b: i16, %c: i16) -> i16 {
  %s = arith.addi %a, %b : i16
  %r = arith.addi %s, %c : i16
  return %r : i16
}

// CHECK-LABEL: module @add_subtract 
// CHECK: "fabric.pe"(%{{[0-9]+}}, %{{[0-9]+}}, %{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @add_subtract(%a: i16, %b: i16, %c: i16) -> i16 {
  %s = arith.subi %a, %b : i16
  %r = arith.addi %s, %c : i16
  return %r : i16
}

// CHECK-LABEL: module @clamp 
// CHECK: "fabric.pe"(%{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @clamp(%a: i16) -> i16 {
  %low = arith.constant 0 : i16
  %high = arith.constant 255 : i16
  %m = arith.minsi %a, %high : i16
  %r = arith.maxsi %m, %low : i16
  return %r : i16
}

// CHECK-LABEL: module @logic 
// CHECK: "fabric.pe"(%{{[0-9]+}}, %{{[0-9]+}}, %{{[0-9]+}})
// CHECK-NEXT: "cgra.output"
func.func @logic(%p: i1, %q: i1, %s: i1) -> i1 {
  %x = arith.andi %p, %q : i1
  %r = arith.xori %x, %s : i1
  return %r : i1
}
