// The same, with a move for each operand.
!bit = !neura.data<i1, i1>
!word = !neura.data<i32, i1>
!long = !neura.data<i64, i1>
!address = !neura.data<!llvm.ptr, i1>
func.func @prefix(%arg0: !llvm.ptr, %arg1: !llvm.ptr) attributes {accelerator = "neura", dataflow_mode = "predicate"} {
  %first = "neura.grant_once"() {constant_value = 0 : i64} : () -> !long
  %last_i = "neura.reserve"() : () -> !long
  %0 = "neura.data_mov"(%first) : (!long) -> !long
  %i = "neura.phi_start"(%0, %last_i) : (!long, !long) -> !long
  %1 = "neura.data_mov"(%i) : (!long) -> !long
  %next = "neura.add"(%1) {rhs_value = 1 : i64} : (!long) -> !long
  %2 = "neura.data_mov"(%next) : (!long) -> !long
  %done = "neura.icmp"(%2) {cmpType = "eq", rhs_value = 16 : i64} : (!long) -> !bit
  %3 = "neura.data_mov"(%done) : (!bit) -> !bit
  %again = "neura.not"(%3) : (!bit) -> !bit
  %4 = "neura.data_mov"(%next) : (!long) -> !long
  %5 = "neura.data_mov"(%again) : (!bit) -> !bit
  %next_i = "neura.grant_predicate"(%4, %5) : (!long, !bit) -> !long
  "neura.ctrl_mov"(%next_i, %last_i) : (!long, !long) -> ()
  %6 = "neura.data_mov"(%i) : (!long) -> !long
  %from = "neura.gep"(%6) {lhs_value = "%arg0"} : (!long) -> !address
  %7 = "neura.data_mov"(%from) : (!address) -> !address
  %x = "neura.load"(%7) : (!address) -> !word
  %zero = "neura.grant_once"() {constant_value = 0 : i32} : () -> !word
  %last_sum = "neura.reserve"() : () -> !word
  %8 = "neura.data_mov"(%zero) : (!word) -> !word
  %sum = "neura.phi_start"(%8, %last_sum) : (!word, !word) -> !word
  %9 = "neura.data_mov"(%sum) : (!word) -> !word
  %10 = "neura.data_mov"(%x) : (!word) -> !word
  %total = "neura.add"(%9, %10) : (!word, !word) -> !word
  %11 = "neura.data_mov"(%total) : (!word) -> !word
  %12 = "neura.data_mov"(%again) : (!bit) -> !bit
  %next_sum = "neura.grant_predicate"(%11, %12) : (!word, !bit) -> !word
  "neura.ctrl_mov"(%next_sum, %last_sum) : (!word, !word) -> ()
  %13 = "neura.data_mov"(%i) : (!long) -> !long
  %to = "neura.gep"(%13) {lhs_value = "%arg1"} : (!long) -> !address
  %14 = "neura.data_mov"(%total) : (!word) -> !word
  %15 = "neura.data_mov"(%to) : (!address) -> !address
  "neura.store"(%14, %15) : (!word, !address) -> ()
  %16 = "neura.data_mov"(%done) : (!bit) -> !bit
  %17 = "neura.data_mov"(%done) : (!bit) -> !bit
  %end = "neura.grant_predicate"(%16, %17) : (!bit, !bit) -> !bit
  %18 = "neura.data_mov"(%end) : (!bit) -> !bit
  "neura.return_void"(%18) : (!bit) -> ()
  "neura.yield"() : () -> ()
}
