// Counts how often each value occurs. Two iterations may hit one bin, so each load must wait for the store before it.
llvm.func @histogram(%x: !llvm.ptr {llvm.noalias}, %bins: !llvm.ptr {llvm.noalias}, %n: i32) {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  llvm.br ^head(%zero : i32)
^head(%i: i32):
  %more = llvm.icmp "slt" %i, %n : i32
  llvm.cond_br %more, ^body, ^exit
^body:
  %from = llvm.getelementptr inbounds %x[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %value = llvm.load %from : !llvm.ptr -> i32
  %bin = llvm.getelementptr inbounds %bins[%value] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %count = llvm.load %bin : !llvm.ptr -> i32
  %raised = llvm.add %count, %one : i32
  llvm.store %raised, %bin : i32, !llvm.ptr
  %next = llvm.add %i, %one : i32
  llvm.br ^head(%next : i32)
^exit:
  llvm.return
}
