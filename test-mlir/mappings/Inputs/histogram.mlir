// Counts how often each number occurs among the 16 of x.
llvm.func @histogram(%arg0: !llvm.ptr {llvm.noalias}, %arg1: !llvm.ptr {llvm.noalias}) {
  %first = llvm.mlir.constant(0 : i32) : i32
  %one = llvm.mlir.constant(1 : i32) : i32
  %count = llvm.mlir.constant(16 : i32) : i32
  llvm.br ^loop(%first : i32)
^loop(%i: i32):
  %from = llvm.getelementptr inbounds %arg0[%i] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %x = llvm.load %from : !llvm.ptr -> i32
  %bin = llvm.getelementptr inbounds %arg1[%x] : (!llvm.ptr, i32) -> !llvm.ptr, i32
  %old = llvm.load %bin : !llvm.ptr -> i32
  %new = llvm.add %old, %one : i32
  llvm.store %new, %bin : i32, !llvm.ptr
  %next = llvm.add %i, %one : i32
  %done = llvm.icmp "eq" %next, %count : i32
  llvm.cond_br %done, ^end, ^loop(%next : i32)
^end:
  llvm.return
}
