// Meanings for the made-up dialect of the shared pipelines.
module attributes {
  tv.types = {"!npu.data<$T, i1>" = "$T"},
  tv.ops = {
    npu.add = "arith.addi", npu.load = "memref.load", npu.store = "memref.store",
    npu.wrap = "builtin.unrealized_conversion_cast", npu.unwrap = "builtin.unrealized_conversion_cast",
    npu.br = "cf.br", npu.cond_br = "cf.cond_br", npu.return = "func.return"
  },
  tv.ignored = ["dfg_id", "mapping_locs"]
} {
  func.func @npu.constant(%value: i8) -> i8 attributes {tv.attributes = ["value"], tv.widths = {i8 = "n"}} {
    return %value : i8
  }
  func.func @less(%a: i8, %b: i8) -> i1
      attributes {tv.op = "npu.icmp", tv.when = {cmpType = "slt"}, tv.widths = {i8 = "n"}} {
    %less = arith.cmpi slt, %a, %b : i8
    return %less : i1
  }
  func.func @below(%a: i8, %b: i8) -> i1
      attributes {tv.op = "npu.icmp", tv.when = {cmpType = "ult"}, tv.widths = {i8 = "n"}} {
    %below = arith.cmpi ult, %a, %b : i8
    return %below : i1
  }
  func.func @npu.average(%a: i8, %b: i8) -> i8 attributes {tv.widths = {i8 = "n", i9 = "n + 1"}} {
    %one = arith.constant 1 : i9
    %left = arith.extui %a : i8 to i9
    %right = arith.extui %b : i8 to i9
    %sum = arith.addi %left, %right : i9
    %half = arith.shrui %sum, %one : i9
    %result = arith.trunci %half : i9 to i8
    return %result : i8
  }
  func.func @npu.offset(%a: i16) -> i16 attributes {tv.widths = {i16 = "n"}} {
    %offset = arith.constant 1000 : i16
    %sum = arith.addi %a, %offset : i16
    return %sum : i16
  }
}
