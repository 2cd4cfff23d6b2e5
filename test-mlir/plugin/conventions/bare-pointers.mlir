// A memref of a static shape may be passed as one pointer.
// RUN: %pair
// RUN: sh %S/../Inputs/prove-changes.sh %plugin %t/steps '' \
// RUN:   'convert-func-to-llvm{use-bare-ptr-memref-call-conv} finalize-memref-to-llvm' partial.mlir
// DEFINE: %{lower} = mlir-opt --finalize-memref-to-llvm --convert-func-to-llvm=use-bare-ptr-memref-call-conv --reconcile-unrealized-casts
// RUN: %{lower} before.mlir -o after.mlir && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir 's/constant\(3 : index\)/constant(2 : index)/' && %refutes wrong.mlir

// LLVM 22 returns the pointer that malloc gave, though the elements begin at the aligned one.
// RUN: %mutate before.mlir aligned.mlir 's/alloc\(\)/alloc() {alignment = 64}/' && %{lower} aligned.mlir -o after.mlir
// RUN: %exits 3 cgra-tv check aligned.mlir after.mlir | FileCheck %s
// CHECK: the aligned pointer of this memref is not shown to lead into one buffer

//--- partial.mlir
func.func @f(%a: memref<4x3xi16>, %i: index, %j: index) -> i16 {
  %x = memref.load %a[%i, %j] : memref<4x3xi16>
  return %x : i16
}

//--- before.mlir
func.func @f(%a: memref<4x3xi16>, %i: index, %j: index) -> memref<i16> {
  %x = memref.load %a[%i, %j] : memref<4x3xi16>
  %b = memref.alloc() : memref<i16>
  memref.store %x, %b[] : memref<i16>
  return %b : memref<i16>
}
