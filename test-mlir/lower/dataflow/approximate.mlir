// Float divide, exp and sqrt compile only on request, and the report then states the error bound.
// RUN: rm -rf %t
// RUN: %exits 2 cgra-tv compile %s -o %t --kernel quotient | FileCheck %s --check-prefix=REFUSED
// RUN: %exits 2 cgra-tv compile %s -o %t --kernel exponential | FileCheck %s --check-prefix=REFUSED
// RUN: %exits 2 cgra-tv compile %s -o %t --kernel root | FileCheck %s --check-prefix=REFUSED
// REFUSED: approximate.mlir:{{[0-9]+}}:8: error: the fabric has no exact {{.*}}; --approximate compiles it to tables

// RUN: cgra-tv compile %s -o %t --approximate | FileCheck %s
// CHECK: proved quotient
// CHECK-NEXT: note: float divide {{.*}} error bound of 0.724% {{.*}}checked exhaustively{{.*}} proved against the approximation
// CHECK-NEXT: proved exponential
// CHECK-NEXT: note: float exp {{.*}} error bound of 0.923% {{.*}}checked exhaustively{{.*}} proved against the approximation
// CHECK-NEXT: proved root
// CHECK-NEXT: note: float sqrt {{.*}} error bound of 0.389% {{.*}}checked exhaustively{{.*}} proved against the approximation
// RUN: FileCheck %s --check-prefix=JSON < %t/report.json
// JSON-COUNT-3: "approximations": [

// Against the exact operation, the tables are never proved.
// RUN: %exits 1 cgra-tv check %s %t/quotient/design.bs

// RUN: cgra-tv run %t/root/design.bs --in=4.0,9.0 | FileCheck %s --match-full-lines --check-prefix=ROOT
// ROOT: result = 0x4000 (2.0), 0x4040 (3.0)

func.func @quotient(%a: bf16, %b: bf16) -> bf16 {
  %r = arith.divf %a, %b : bf16
  return %r : bf16
}

func.func @exponential(%a: bf16) -> bf16 {
  %r = math.exp %a : bf16
  return %r : bf16
}

func.func @root(%a: bf16) -> bf16 {
  %r = math.sqrt %a : bf16
  return %r : bf16
}
