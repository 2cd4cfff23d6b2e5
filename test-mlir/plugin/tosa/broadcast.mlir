// A dynamic size that is 1 is broadcast too.
// RUN: %pair && mlir-opt before.mlir --pass-pipeline='builtin.module(func.func(tosa-to-linalg))' -o lowered.mlir
// RUN: %proves lowered.mlir
// RUN: %refutes unchecked.mlir | FileCheck %s
// CHECK: dim({{x|y}}, 0) = 1
// RUN: sed 's/?x/?x?x?x/g' before.mlir > cube.mlir && sed 's/add %%x, %%y/add %%y, %%x/' cube.mlir > swapped.mlir
// RUN: not cmp -s cube.mlir swapped.mlir && cgra-tv check cube.mlir swapped.mlir
// RUN: sed 's/add %%x, %%y/add %%x, %%x/' cube.mlir > wrong.mlir && %verdicts cube.mlir wrong.mlir | FileCheck %s --check-prefix WRONG
// WRONG: f: refuted

//--- before.mlir
func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = tosa.add %x, %y : (tensor<?xf32>, tensor<?xf32>) -> tensor<?xf32>
  return %r : tensor<?xf32>
}

//--- unchecked.mlir
func.func @f(%x: tensor<?xf32>, %y: tensor<?xf32>) -> tensor<?xf32> {
  %r = arith.addf %x, %y : tensor<?xf32>
  return %r : tensor<?xf32>
}
