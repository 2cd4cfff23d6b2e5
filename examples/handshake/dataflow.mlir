// The loop before forks and buffers are inserted. %again starts with a 0, which lets the arguments in.
"handshake.func"() <{function_type = (memref<8xi32>, index, none) -> (index, none), sym_name = "double"}> ({
^bb0(%x: memref<8xi32>, %n: index, %start: none):
  %loaded, %stored, %read = "handshake.extmemory"(%x, %data, %to, %from) <{id = 0 : i32, ldCount = 1 : i32, stCount = 1 : i32}> : (memref<8xi32>, i32, index, index) -> (i32, none, none)
  %again = "handshake.buffer"(%more) <{bufferType = #handshake<buffer_type_enum seq>, initValues = [0], slots = 1 : i32}> : (i1) -> i1
  %head = "handshake.mux"(%again, %start, %done) : (i1, none, none) -> none
  %left = "handshake.mux"(%again, %n, %i) : (i1, index, index) -> index
  %c0 = "handshake.constant"(%head) <{value = 0 : index}> : (none) -> index
  %more = "arith.cmpi"(%left, %c0) <{predicate = 1 : i64}> : (index, index) -> i1
  %body, %end = "handshake.cond_br"(%more, %head) : (i1, none) -> (none, none)
  %count, %result = "handshake.cond_br"(%more, %left) : (i1, index) -> (index, index)
  %c1 = "handshake.constant"(%body) <{value = 1 : index}> : (none) -> index
  %i = "arith.subi"(%count, %c1) : (index, index) -> index
  %word, %from = "handshake.load"(%i, %loaded, %body) : (index, i32, none) -> (i32, index)
  %twice = "arith.addi"(%word, %word) : (i32, i32) -> i32
  %data, %to = "handshake.store"(%i, %twice, %read) : (index, i32, none) -> (i32, index)
  %done = "handshake.join"(%body, %stored) : (none, none) -> none
  "handshake.return"(%result, %end) : (index, none) -> ()
}) : () -> ()
