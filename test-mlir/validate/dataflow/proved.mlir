// Correct dataflow graphs are proved against their sources.
// RUN: cgra-opt %s --split-input-file --cgra-validate-dataflow -o /dev/null

// A signed shift. Past 15 places the source is poison, so the total operation refines it.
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
    %r = "dataflow.ashr"(%a, %b) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// Dividing by zero is undefined in the source.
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
    %r = "dataflow.sdiv"(%a, %b) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// A bit widened without its sign.
module @before {
  func.func @k(%p: i1) -> i16 {
    %r = arith.extui %p : i1 to i16
    return %r : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %p = "cgra.input"() {name = "p", type = i1, cycle = 0} : () -> i1
    %one = "dataflow.constant"() {value = 1} : () -> i16
    %zero = "dataflow.constant"() {value = 0} : () -> i16
    %r = "dataflow.select"(%p, %one, %zero) : (i1, i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// A byte widened with its sign.
module @before {
  func.func @k(%a: i8) -> i16 {
    %r = arith.extsi %a : i8 to i16
    return %r : i16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = i8, cycle = 0} : () -> i16
    %c = "dataflow.constant"() {value = 8} : () -> i16
    %up = "dataflow.shl"(%a, %c) : (i16, i16) -> i16
    %r = "dataflow.ashr"(%up, %c) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = i16, cycle = 0} : (i16) -> ()
  }
}

// -----

// Float addition commutes.
module @before {
  func.func @k(%a: bf16, %b: bf16) -> bf16 {
    %r = arith.addf %a, %b : bf16
    return %r : bf16
  }
}
module @after {
  module @k attributes {cgra.stage = "dataflow"} {
    %a = "cgra.input"() {name = "a", type = bf16, cycle = 0} : () -> i16
    %b = "cgra.input"() {name = "b", type = bf16, cycle = 0} : () -> i16
    %r = "dataflow.fadd"(%b, %a) : (i16, i16) -> i16
    "cgra.output"(%r) {name = "result", type = bf16, cycle = 0} : (i16) -> ()
  }
}
