// Upstream hoists a load over stores to another argument. That is right only if the two do not overlap.
// RUN: %pair
// RUN: %exits 3 %proves after.mlir | FileCheck %s
// CHECK: reason it is right if the memrefs do not overlap, but a and b may
// CHECK-SAME: --assume noalias grants
// RUN: %proves after.mlir --assume noalias --json report.json && FileCheck %s --check-prefix=GRANTED < report.json
// GRANTED: "assumptions": [
// GRANTED-NEXT: "noalias"

// RUN: %refutes after.mlir --may-alias | FileCheck %s --check-prefix=FOUND
// FOUND: miscompiled @f
// RUN: sh failures/f/run.sh > printed && test $(cut -d: -f2 printed | sort -u | wc -l) = 2

// A caller that passes one buffer twice asks for the same search.
// RUN: cat caller.mlir >> before.mlir && cat caller.mlir >> after.mlir
// RUN: %refutes after.mlir | FileCheck %s --check-prefix=FOUND

//--- caller.mlir
func.func @main(%a: memref<8xi32>) {
  call @f(%a, %a) : (memref<8xi32>, memref<8xi32>) -> ()
  vector.print str "done"
  return
}

//--- before.mlir
func.func @f(%a: memref<8xi32>, %b: memref<8xi32>) {
  affine.for %i = 0 to 8 {
    %x = affine.load %a[0] : memref<8xi32>
    %y = arith.addi %x, %x : i32
    affine.store %y, %b[%i] : memref<8xi32>
  }
  return
}
//--- after.mlir
  func.func @f(%arg0: memref<8xi32>, %arg1: memref<8xi32>) {
    %0 = affine.load %arg0[0] : memref<8xi32>
    %1 = arith.addi %0, %0 : i32
    affine.for %arg2 = 0 to 8 {
      affine.store %1, %arg1[%arg2] : memref<8xi32>
    }
    return
  }
