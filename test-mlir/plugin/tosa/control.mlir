// RUN: mlir-opt %s --tosa-to-scf -o %t.mlir && %verdicts %s %t.mlir | FileCheck %s
// CHECK:      status 0
// CHECK-NEXT: choice: proved
// CHECK-NEXT: thrice: proved
// RUN: sed 's/tosa.sub %arg0, %arg1/tosa.sub %arg1, %arg0/; s/dense<3>/dense<4>/' %t.mlir > %t.wrong.mlir
// RUN: %verdicts %s %t.wrong.mlir | FileCheck %s --check-prefix WRONG
// WRONG:      choice: refuted
// WRONG-NEXT: thrice: refuted

func.func @choice(%x: tensor<3xf32>, %y: tensor<3xf32>, %adds: tensor<i1>) -> tensor<3xf32> {
  %result = tosa.cond_if %adds (%a = %x, %b = %y) : tensor<i1> (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32> {
  ^bb0(%a: tensor<3xf32>, %b: tensor<3xf32>):
    %sum = tosa.add %a, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    tosa.yield %sum : tensor<3xf32>
  } else {
  ^bb0(%a: tensor<3xf32>, %b: tensor<3xf32>):
    %difference = tosa.sub %a, %b : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
    tosa.yield %difference : tensor<3xf32>
  }
  return %result : tensor<3xf32>
}

func.func @thrice(%x: tensor<2xi32>) -> tensor<2xi32> {
  %zero = "tosa.const"() {values = dense<0> : tensor<i32>} : () -> tensor<i32>
  %results:2 = tosa.while_loop (%count = %zero, %sum = %x) : (tensor<i32>, tensor<2xi32>) -> (tensor<i32>, tensor<2xi32>) {
    %limit = "tosa.const"() {values = dense<3> : tensor<i32>} : () -> tensor<i32>
    %continues = tosa.greater %limit, %count : (tensor<i32>, tensor<i32>) -> tensor<i1>
    tosa.yield %continues : tensor<i1>
  } do {
  ^bb0(%count: tensor<i32>, %sum: tensor<2xi32>):
    %one = "tosa.const"() {values = dense<1> : tensor<i32>} : () -> tensor<i32>
    %next = tosa.add %count, %one : (tensor<i32>, tensor<i32>) -> tensor<i32>
    %twice = tosa.add %sum, %sum : (tensor<2xi32>, tensor<2xi32>) -> tensor<2xi32>
    tosa.yield %next, %twice : tensor<i32>, tensor<2xi32>
  }
  return %results#1 : tensor<2xi32>
}
