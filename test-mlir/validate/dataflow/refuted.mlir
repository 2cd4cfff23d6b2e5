// Faults in the lowering to dataflow are refuted.
// RUN: %exits 1 cgra-opt %s --split-input-file --cgra-validate-dataflow -o /dev/null | FileCheck %s --implicit-check-not=error:

// A signed shift comes out unsigned.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: input a = -1, b = 1
// CHECK: before %r = -1
// CHECK: after %r (lshr) = 32767
// CHECK: output result = 32767, but should be -1
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.shrsi %a, %b : i16
    return %r : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
    %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
    %r = "dataflow.lshr"(%a, %b) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// A signed division comes out unsigned.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: input {{.*}} = -
// CHECK: after %r (udiv)
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.divsi %a, %b : i16
    return %r : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
    %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
    %r = "dataflow.udiv"(%a, %b) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// A signed maximum comes out unsigned.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: output result = -1, but should be 0
module @before {
  func.func @k(%a: i16, %b: i16) -> i16 {
    %r = arith.maxsi %a, %b : i16
    return %r : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
    %b = "cgra.input"() {name = "b", type = i16, cycle = 0} : () -> i16
    %r = "dataflow.umax"(%a, %b) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// A one-bit constant is widened with its sign, so 1 turns into -1.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: input a = 0
// CHECK: output result = -1, but should be 1
module @before {
  func.func @k(%a: i16) -> i16 {
    %true = arith.constant true
    %one = arith.extui %true : i1 to i16
    %r = arith.addi %a, %one : i16
    return %r : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
    %one = "dataflow.constant"() {value = -1} : () -> i16
    %r = "dataflow.add"(%a, %one) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// A byte loses its sign when it is widened.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: input a = -1
// CHECK: output result = 255, but should be -1
module @before {
  func.func @k(%a: i8) -> i16 {
    %r = arith.extsi %a : i8 to i16
    return %r : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i8, cycle = 0} : () -> i16
    "cgra.output"(%a) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// Float addition is reassociated.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: output result = {{.*}}, but should be
module @before {
  func.func @k(%a: bf16, %b: bf16, %c: bf16) -> bf16 {
    %s = arith.addf %a, %b : bf16
    %r = arith.addf %s, %c : bf16
    return %r : bf16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = bf16, cycle = 0} : () -> i16
    %b = "cgra.input"() {name = "b", type = bf16, cycle = 0} : () -> i16
    %c = "cgra.input"() {name = "c", type = bf16, cycle = 0} : () -> i16
    %s = "dataflow.fadd"(%b, %c) : (i16, i16) -> i16
    %r = "dataflow.fadd"(%a, %s) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = bf16, cycle = 0} : (i16) -> ()
  }
}

// -----

// An output is dropped.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: rule the output result1 has no counterpart afterwards
module @before {
  func.func @k(%a: i16) -> (i16, i16) {
    return %a, %a : i16, i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
    "cgra.output"(%a) {name = "result0", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// A port changes its width.
// CHECK: error: cgra-dataflow miscompiled @k
// CHECK: rule the output result is i16, but i8 afterwards
module @before {
  func.func @k(%a: i16) -> i16 {
    return %a : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i16, cycle = 0} : () -> i16
    "cgra.output"(%a) {name = "result", type = i8, cycle = 0} : (i16) -> ()
  }
}
