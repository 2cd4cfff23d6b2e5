// The later function must return exactly where the earlier one does.
// RUN: %pair && %verdicts before.mlir after.mlir --unroll 4 | FileCheck %s
// A state that repeats, and a set of states that the loop never leaves.
// CHECK: stuck: refuted
// CHECK: odd: refuted
// A loop may be dropped only if it counts, or promises to end.
// CHECK: may_hang: bounded
// CHECK: counted: proved
// CHECK: promised: proved
// What an endless loop does still counts.
// CHECK: prints: proved
// CHECK: silent: {{unknown|refuted}}
// RUN: %refutes after.mlir --kernel odd | FileCheck %s --check-prefix=ODD
// ODD: behaviour = an endless loop, but should be a return

//--- before.mlir
func.func @stuck(%n: i32, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %step = arith.constant 1 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return %v : i32
}
func.func @odd(%n: i32, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %step = arith.constant 2 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return %v : i32
}
func.func @may_hang(%n: i32, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %step = arith.constant 2 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi ne, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return %v : i32
}
func.func @counted(%n: i32, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %end = scf.for %i = %zero to %n step %one iter_args(%x = %v) -> i32 : i32 {
    %square = arith.muli %x, %x : i32
    scf.yield %square : i32
  }
  return %v : i32
}
llvm.func @promised(%n: i32, %v: i32) -> i32 {
  %zero = llvm.mlir.constant(0 : i32) : i32
  %two = llvm.mlir.constant(2 : i32) : i32
  llvm.br ^test(%zero : i32)
^test(%i: i32):
  %more = llvm.icmp "ne" %i, %n : i32
  llvm.cond_br %more, ^step, ^done
^step:
  %next = llvm.add %i, %two : i32
  llvm.br ^test(%next : i32) {loop_annotation = #llvm.loop_annotation<mustProgress = true>}
^done:
  llvm.return %v : i32
}
func.func @prints(%n: i32, %v: i32) {
  %one = arith.constant 1 : i32
  cf.br ^again(%n : i32)
^again(%i: i32):
  vector.print %i : i32
  %next = arith.addi %i, %one : i32
  cf.br ^again(%next : i32)
}
func.func @silent(%n: i32, %v: i32) {
  %one = arith.constant 1 : i32
  cf.br ^again(%n : i32)
^again(%i: i32):
  vector.print %i : i32
  %next = arith.addi %i, %one : i32
  cf.br ^again(%next : i32)
}

//--- after.mlir
func.func @stuck(%n: i32, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %step = arith.constant 0 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi slt, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return %v : i32
}
func.func @odd(%n: i32, %v: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %step = arith.constant 2 : i32
  %end = scf.while (%i = %zero) : (i32) -> i32 {
    %more = arith.cmpi ne, %i, %n : i32
    scf.condition(%more) %i : i32
  } do {
  ^bb0(%i: i32):
    %next = arith.addi %i, %step : i32
    scf.yield %next : i32
  }
  return %v : i32
}
func.func @may_hang(%n: i32, %v: i32) -> i32 {
  return %v : i32
}
func.func @counted(%n: i32, %v: i32) -> i32 {
  return %v : i32
}
llvm.func @promised(%n: i32, %v: i32) -> i32 {
  llvm.return %v : i32
}
func.func @prints(%n: i32, %v: i32) {
  %one = arith.constant 1 : i32
  cf.br ^again(%n : i32)
^again(%i: i32):
  %next = arith.addi %one, %i : i32
  vector.print %i : i32
  cf.br ^again(%next : i32)
}
func.func @silent(%n: i32, %v: i32) {
  %one = arith.constant 1 : i32
  cf.br ^again(%n : i32)
^again(%i: i32):
  %next = arith.addi %i, %one : i32
  cf.br ^again(%next : i32)
}
