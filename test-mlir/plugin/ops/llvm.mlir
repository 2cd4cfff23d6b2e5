// Branches and arithmetic of the llvm dialect. A new flag adds poison.
// RUN: %pair && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/"slt"/"ult"/' && %refutes wrong.mlir | FileCheck %s --check-prefix=ORDER
// ORDER: output result
// RUN: %mutate after.mlir wrong.mlir 's/sub %high, %low/& overflow<nsw>/' && %refutes wrong.mlir | FileCheck %s --check-prefix=FLAG
// FLAG: output result = poison

//--- before.mlir
func.func @f(%a: i32, %b: i32) -> i32 {
  %high = arith.maxsi %a, %b : i32
  %low = arith.minsi %a, %b : i32
  %distance = arith.subi %high, %low : i32
  return %distance : i32
}

//--- after.mlir
llvm.func @f(%a: i32, %b: i32) -> i32 {
  %less = llvm.icmp "slt" %a, %b : i32
  llvm.cond_br %less, ^end(%b, %a : i32, i32), ^end(%a, %b : i32, i32)
^end(%high: i32, %low: i32):
  %distance = llvm.sub %high, %low : i32
  llvm.return %distance : i32
}
