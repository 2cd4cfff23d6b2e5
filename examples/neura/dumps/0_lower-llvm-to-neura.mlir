// The control-flow graph, with constants folded into the operations.
func.func @prefix(%arg0: !llvm.ptr, %arg1: !llvm.ptr) attributes {accelerator = "neura"} {
  %first = "neura.constant"() {value = 0 : i64} : () -> i64
  %zero = "neura.constant"() {value = 0 : i32} : () -> i32
  "neura.br"(%first, %zero)[^loop] : (i64, i32) -> ()
^loop(%i: i64, %sum: i32):
  %from = "neura.gep"(%i) {lhs_value = "%arg0"} : (i64) -> !llvm.ptr
  %x = "neura.load"(%from) : (!llvm.ptr) -> i32
  %total = "neura.add"(%sum, %x) : (i32, i32) -> i32
  %to = "neura.gep"(%i) {lhs_value = "%arg1"} : (i64) -> !llvm.ptr
  "neura.store"(%total, %to) : (i32, !llvm.ptr) -> ()
  %next = "neura.add"(%i) {rhs_value = 1 : i64} : (i64) -> i64
  %done = "neura.icmp"(%next) {cmpType = "eq", rhs_value = 16 : i64} : (i64) -> i1
  "neura.cond_br"(%done, %next, %total)[^end, ^loop] {operandSegmentSizes = array<i32: 1, 0, 2>} : (i1, i64, i32) -> ()
^end:
  "neura.return"() : () -> ()
}
