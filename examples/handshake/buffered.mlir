// The same as hardware: each value has one use, and each cycle has a buffer.
"handshake.func"() <{function_type = (memref<8xi32>, index, none) -> (index, none), sym_name = "double"}> ({
^bb0(%x: memref<8xi32>, %n: index, %start: none):
  %loaded, %stored, %read = "handshake.extmemory"(%x, %data, %to, %from) <{id = 0 : i32, ldCount = 1 : i32, stCount = 1 : i32}> : (memref<8xi32>, i32, index, index) -> (i32, none, none)
  %primed = "handshake.buffer"(%more#0) <{bufferType = #handshake<buffer_type_enum seq>, initValues = [0], slots = 2 : i32}> : (i1) -> i1
  %again:2 = "handshake.fork"(%primed) : (i1) -> (i1, i1)
  %control = "handshake.mux"(%again#0, %start, %done_later) : (i1, none, none) -> none
  %head:2 = "handshake.fork"(%control) : (none) -> (none, none)
  %counter = "handshake.mux"(%again#1, %n, %i_later) : (i1, index, index) -> index
  %left:2 = "handshake.fork"(%counter) : (index) -> (index, index)
  %c0 = "handshake.constant"(%head#0) <{value = 0 : index}> : (none) -> index
  %test = "arith.cmpi"(%left#0, %c0) <{predicate = 1 : i64}> : (index, index) -> i1
  %more:3 = "handshake.fork"(%test) : (i1) -> (i1, i1, i1)
  %taken, %end = "handshake.cond_br"(%more#1, %head#1) : (i1, none) -> (none, none)
  %count, %result = "handshake.cond_br"(%more#2, %left#1) : (i1, index) -> (index, index)
  %body:3 = "handshake.fork"(%taken) : (none) -> (none, none, none)
  %c1 = "handshake.constant"(%body#0) <{value = 1 : index}> : (none) -> index
  %lower = "arith.subi"(%count, %c1) : (index, index) -> index
  %i:3 = "handshake.fork"(%lower) : (index) -> (index, index, index)
  %once, %from = "handshake.load"(%i#0, %loaded, %body#1) : (index, i32, none) -> (i32, index)
  %word:2 = "handshake.fork"(%once) : (i32) -> (i32, i32)
  %twice = "arith.addi"(%word#0, %word#1) : (i32, i32) -> i32
  %data, %to = "handshake.store"(%i#1, %twice, %read) : (index, i32, none) -> (i32, index)
  %done = "handshake.join"(%body#2, %stored) : (none, none) -> none
  %done_later = "handshake.buffer"(%done) <{bufferType = #handshake<buffer_type_enum seq>, slots = 2 : i32}> : (none) -> none
  %i_later = "handshake.buffer"(%i#2) <{bufferType = #handshake<buffer_type_enum seq>, slots = 2 : i32}> : (index) -> index
  "handshake.return"(%result, %end) : (index, none) -> ()
}) : () -> ()
