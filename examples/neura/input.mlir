// y[i] is the sum of x[0] to x[i].
llvm.func @prefix(%arg0: !llvm.ptr, %arg1: !llvm.ptr) {
  %first = llvm.mlir.constant(0 : i64) : i64
  %one = llvm.mlir.constant(1 : i64) : i64
  %count = llvm.mlir.constant(16 : i64) : i64
  %zero = llvm.mlir.constant(0 : i32) : i32
  llvm.br ^loop(%first, %zero : i64, i32)
^loop(%i: i64, %sum: i32):
  %from = llvm.getelementptr inbounds %arg0[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  %x = llvm.load %from : !llvm.ptr -> i32
  %total = llvm.add %sum, %x : i32
  %to = llvm.getelementptr inbounds %arg1[%i] : (!llvm.ptr, i64) -> !llvm.ptr, i32
  llvm.store %total, %to : i32, !llvm.ptr
  %next = llvm.add %i, %one : i64
  %done = llvm.icmp "eq" %next, %count : i64
  llvm.cond_br %done, ^end, ^loop(%next, %total : i64, i32)
^end:
  llvm.return
}
