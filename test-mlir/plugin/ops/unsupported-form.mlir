// An op that has a meaning in other forms is refused with its types. For any other, the name is all.
// RUN: %pair && %mutate before.mlir after.mlir 's/^  return/  %%changed = arith.constant 0 : i8\n&/'
// RUN: %verdicts before.mlir after.mlir | FileCheck %s --match-full-lines
// CHECK: form: unknown: llvm.call is not supported for (!llvm.ptr, i8) -> (i8)
// CHECK: name: unknown: vector.vscale is not supported

//--- before.mlir
func.func @form(%p: !llvm.ptr, %x: i8) -> i8 {
  %r = llvm.call %p(%x) : !llvm.ptr, (i8) -> i8
  return %r : i8
}
func.func @name() -> index {
  %r = vector.vscale
  return %r : index
}
