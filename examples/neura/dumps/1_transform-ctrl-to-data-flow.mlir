// Predicated dataflow. A reserve is what the iteration before handed on.
!bit = !neura.data<i1, i1>
!word = !neura.data<i32, i1>
!long = !neura.data<i64, i1>
!address = !neura.data<!llvm.ptr, i1>
func.func @prefix(%arg0: !llvm.ptr, %arg1: !llvm.ptr) attributes {accelerator = "neura", dataflow_mode = "predicate"} {
  %first = "neura.grant_once"() {constant_value = 0 : i64} : () -> !long
  %last_i = "neura.reserve"() : () -> !long
  %i = "neura.phi_start"(%first, %last_i) : (!long, !long) -> !long
  %next = "neura.add"(%i) {rhs_value = 1 : i64} : (!long) -> !long
  %done = "neura.icmp"(%next) {cmpType = "eq", rhs_value = 16 : i64} : (!long) -> !bit
  %again = "neura.not"(%done) : (!bit) -> !bit
  %next_i = "neura.grant_predicate"(%next, %again) : (!long, !bit) -> !long
  "neura.ctrl_mov"(%next_i, %last_i) : (!long, !long) -> ()
  %from = "neura.gep"(%i) {lhs_value = "%arg0"} : (!long) -> !address
  %x = "neura.load"(%from) : (!address) -> !word
  %zero = "neura.grant_once"() {constant_value = 0 : i32} : () -> !word
  %last_sum = "neura.reserve"() : () -> !word
  %sum = "neura.phi_start"(%zero, %last_sum) : (!word, !word) -> !word
  %total = "neura.add"(%sum, %x) : (!word, !word) -> !word
  %next_sum = "neura.grant_predicate"(%total, %again) : (!word, !bit) -> !word
  "neura.ctrl_mov"(%next_sum, %last_sum) : (!word, !word) -> ()
  %to = "neura.gep"(%i) {lhs_value = "%arg1"} : (!long) -> !address
  "neura.store"(%total, %to) : (!word, !address) -> ()
  %end = "neura.grant_predicate"(%done, %done) : (!bit, !bit) -> !bit
  "neura.return_void"(%end) : (!bit) -> ()
  "neura.yield"() : () -> ()
}
