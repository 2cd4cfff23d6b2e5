// The step that adds the wrapper for C answers for it.
// RUN: %pair && mlir-opt before.mlir --convert-to-llvm -o after.mlir && %proves after.mlir
// RUN: %mutate after.mlir wrong.mlir '/@_mlir_ciface_f/,$s/\[3, 0\]/[4, 0]/'
// RUN: %exits 3 cgra-tv check before.mlir wrong.mlir | FileCheck %s
// RUN: %mutate after.mlir hidden.mlir 's/llvm.func @_mlir_ciface_f/llvm.func internal @_mlir_ciface_f/'
// RUN: %exits 3 cgra-tv check before.mlir hidden.mlir | FileCheck %s
// CHECK: @_mlir_ciface_f is not shown to call the function as its C interface says

//--- before.mlir
func.func @f(%a: memref<?xi32>, %i: index) -> (memref<?xi32>, i32) attributes {llvm.emit_c_interface} {
  %x = memref.load %a[%i] : memref<?xi32>
  return %a, %x : memref<?xi32>, i32
}
