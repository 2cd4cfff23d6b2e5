// Each operation has a tile and a cycle, and each move a link or a register for each cycle.
!bit = !neura.data<i1, i1>
!word = !neura.data<i32, i1>
!long = !neura.data<i64, i1>
!address = !neura.data<!llvm.ptr, i1>
func.func @prefix(%arg0: !llvm.ptr, %arg1: !llvm.ptr) attributes {accelerator = "neura", dataflow_mode = "predicate", mapping_info = {compiled_ii = 5 : i32, x_tiles = 2 : i32, y_tiles = 2 : i32}} {
  %first = "neura.grant_once"() {constant_value = 0 : i64, mapping_locs = [{index_per_ii = 0 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 0 : i32, x = 1 : i32, y = 1 : i32}]} : () -> !long
  %last_i = "neura.reserve"() : () -> !long
  %0 = "neura.data_mov"(%first) {mapping_locs = [{index_per_ii = 0 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 0 : i32}]} : (!long) -> !long
  %i = "neura.phi_start"(%0, %last_i) {mapping_locs = [{index_per_ii = 1 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 1 : i32, x = 1 : i32, y = 1 : i32}]} : (!long, !long) -> !long
  %1 = "neura.data_mov"(%i) {mapping_locs = [{id = 6 : i32, index_per_ii = 1 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 1 : i32}]} : (!long) -> !long
  %next = "neura.add"(%1) {rhs_value = 1 : i64, mapping_locs = [{index_per_ii = 2 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 2 : i32, x = 0 : i32, y = 1 : i32}]} : (!long) -> !long
  %2 = "neura.data_mov"(%next) {mapping_locs = [{id = 4 : i32, index_per_ii = 2 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 2 : i32}]} : (!long) -> !long
  %done = "neura.icmp"(%2) {cmpType = "eq", rhs_value = 16 : i64, mapping_locs = [{index_per_ii = 3 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 3 : i32, x = 1 : i32, y = 1 : i32}]} : (!long) -> !bit
  %3 = "neura.data_mov"(%done) {mapping_locs = [{id = 7 : i32, index_per_ii = 3 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 3 : i32}]} : (!bit) -> !bit
  %again = "neura.not"(%3) {mapping_locs = [{index_per_ii = 4 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 4 : i32, x = 1 : i32, y = 0 : i32}]} : (!bit) -> !bit
  %4 = "neura.data_mov"(%next) {mapping_locs = [{index_per_ii = 2 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 2 : i32}, {id = 4 : i32, index_per_ii = 3 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 3 : i32}, {id = 7 : i32, index_per_ii = 4 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 4 : i32}]} : (!long) -> !long
  %5 = "neura.data_mov"(%again) {mapping_locs = [{index_per_ii = 4 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 4 : i32}]} : (!bit) -> !bit
  %next_i = "neura.grant_predicate"(%4, %5) {mapping_locs = [{index_per_ii = 0 : i32, invalid_iterations = 1 : i32, resource = "tile", time_step = 5 : i32, x = 1 : i32, y = 0 : i32}]} : (!long, !bit) -> !long
  "neura.ctrl_mov"(%next_i, %last_i) {mapping_locs = [{id = 3 : i32, index_per_ii = 0 : i32, invalid_iterations = 1 : i32, resource = "link", time_step = 5 : i32}]} : (!long, !long) -> ()
  %6 = "neura.data_mov"(%i) {mapping_locs = [{id = 7 : i32, index_per_ii = 1 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 1 : i32}]} : (!long) -> !long
  %from = "neura.gep"(%6) {lhs_value = "%arg0", mapping_locs = [{index_per_ii = 2 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 2 : i32, x = 1 : i32, y = 0 : i32}]} : (!long) -> !address
  %7 = "neura.data_mov"(%from) {mapping_locs = [{index_per_ii = 2 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 2 : i32}]} : (!address) -> !address
  %x = "neura.load"(%7) {mapping_locs = [{index_per_ii = 3 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 3 : i32, x = 1 : i32, y = 0 : i32}]} : (!address) -> !word
  %zero = "neura.grant_once"() {constant_value = 0 : i32, mapping_locs = [{index_per_ii = 0 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 0 : i32, x = 0 : i32, y = 1 : i32}]} : () -> !word
  %last_sum = "neura.reserve"() : () -> !word
  %8 = "neura.data_mov"(%zero) {mapping_locs = [{id = 5 : i32, index_per_ii = 0 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 0 : i32}]} : (!word) -> !word
  %sum = "neura.phi_start"(%8, %last_sum) {mapping_locs = [{index_per_ii = 1 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 1 : i32, x = 0 : i32, y = 0 : i32}]} : (!word, !word) -> !word
  %9 = "neura.data_mov"(%sum) {mapping_locs = [{index_per_ii = 1 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 1 : i32}, {index_per_ii = 2 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 2 : i32}, {index_per_ii = 3 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 3 : i32}]} : (!word) -> !word
  %10 = "neura.data_mov"(%x) {mapping_locs = [{id = 2 : i32, index_per_ii = 3 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 3 : i32}]} : (!word) -> !word
  %total = "neura.add"(%9, %10) {mapping_locs = [{index_per_ii = 4 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 4 : i32, x = 0 : i32, y = 0 : i32}]} : (!word, !word) -> !word
  %11 = "neura.data_mov"(%total) {mapping_locs = [{index_per_ii = 4 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 4 : i32}]} : (!word) -> !word
  %12 = "neura.data_mov"(%again) {mapping_locs = [{id = 2 : i32, index_per_ii = 4 : i32, invalid_iterations = 0 : i32, resource = "link", time_step = 4 : i32}]} : (!bit) -> !bit
  %next_sum = "neura.grant_predicate"(%11, %12) {mapping_locs = [{index_per_ii = 0 : i32, invalid_iterations = 1 : i32, resource = "tile", time_step = 5 : i32, x = 0 : i32, y = 0 : i32}]} : (!word, !bit) -> !word
  "neura.ctrl_mov"(%next_sum, %last_sum) {mapping_locs = [{index_per_ii = 0 : i32, invalid_iterations = 1 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 5 : i32}]} : (!word, !word) -> ()
  %13 = "neura.data_mov"(%i) {mapping_locs = [{index_per_ii = 1 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 1 : i32}]} : (!long) -> !long
  %to = "neura.gep"(%13) {lhs_value = "%arg1", mapping_locs = [{index_per_ii = 2 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 2 : i32, x = 1 : i32, y = 1 : i32}]} : (!long) -> !address
  %14 = "neura.data_mov"(%total) {mapping_locs = [{index_per_ii = 4 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 4 : i32}, {id = 0 : i32, index_per_ii = 0 : i32, invalid_iterations = 1 : i32, resource = "link", time_step = 5 : i32}]} : (!word) -> !word
  %15 = "neura.data_mov"(%to) {mapping_locs = [{index_per_ii = 2 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 2 : i32}, {index_per_ii = 3 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 3 : i32}, {index_per_ii = 4 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 0 : i32, resource = "register", time_step = 4 : i32}, {id = 7 : i32, index_per_ii = 0 : i32, invalid_iterations = 1 : i32, resource = "link", time_step = 5 : i32}]} : (!address) -> !address
  "neura.store"(%14, %15) {mapping_locs = [{index_per_ii = 1 : i32, invalid_iterations = 1 : i32, resource = "tile", time_step = 6 : i32, x = 1 : i32, y = 0 : i32}]} : (!word, !address) -> ()
  %16 = "neura.data_mov"(%done) {mapping_locs = [{index_per_ii = 3 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 8 : i32, resource = "register", time_step = 3 : i32}]} : (!bit) -> !bit
  %17 = "neura.data_mov"(%done) {mapping_locs = [{index_per_ii = 3 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 8 : i32, resource = "register", time_step = 3 : i32}]} : (!bit) -> !bit
  %end = "neura.grant_predicate"(%16, %17) {mapping_locs = [{index_per_ii = 4 : i32, invalid_iterations = 0 : i32, resource = "tile", time_step = 4 : i32, x = 1 : i32, y = 1 : i32}]} : (!bit, !bit) -> !bit
  %18 = "neura.data_mov"(%end) {mapping_locs = [{index_per_ii = 4 : i32, invalid_iterations = 0 : i32, per_tile_register_id = 8 : i32, resource = "register", time_step = 4 : i32}, {id = 6 : i32, index_per_ii = 0 : i32, invalid_iterations = 1 : i32, resource = "link", time_step = 5 : i32}]} : (!bit) -> !bit
  "neura.return_void"(%18) {mapping_locs = [{index_per_ii = 1 : i32, invalid_iterations = 1 : i32, resource = "tile", time_step = 6 : i32, x = 0 : i32, y = 1 : i32}]} : (!bit) -> ()
  "neura.yield"() : () -> ()
}
