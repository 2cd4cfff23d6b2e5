// A `parallel` iterator may run in any order, so row-major order proves nothing of a later op that depends on it.
// RUN: %pair

// A reduction that is called parallel, on memrefs that may overlap or not.
// RUN: %mutate sum.mlir racy.mlir 's/"reduction"/"parallel"/'
// RUN: %exits 3 cgra-tv check sum.mlir racy.mlir | FileCheck %s
// RUN: %exits 3 cgra-tv check sum.mlir racy.mlir --assume noalias | FileCheck %s
// CHECK: not shown to be independent

// Two views of one buffer. Where they meet, loops refine the op only in that order, and another order is no fault.
// RUN: mlir-opt shift.mlir --convert-linalg-to-loops -o loops.mlir
// RUN: %exits 3 cgra-tv check loops.mlir shift.mlir | FileCheck %s
// RUN: cgra-tv check shift.mlir loops.mlir
// RUN: %exits 3 cgra-tv check shift.mlir buffered.mlir

// Where they do not meet, the op is as good as its loops, and a slip is refuted.
// RUN: %mutate shift.mlir apart.mlir 's/%m\[1\]/%m[4]/' 's/offset: 1/offset: 4/'
// RUN: mlir-opt apart.mlir --convert-linalg-to-loops -o loops.mlir && cgra-tv check loops.mlir apart.mlir
// RUN: %mutate apart.mlir wrong.mlir 's/%m\[4\]/%m[3]/' 's/offset: 4/offset: 3/'
// RUN: %exits 1 cgra-tv check apart.mlir wrong.mlir --reproducer failures

// Arguments may meet too.
// RUN: mlir-opt copy.mlir --convert-linalg-to-loops -o loops.mlir
// RUN: %exits 3 cgra-tv check loops.mlir copy.mlir | FileCheck %s --check-prefix=OVERLAP
// RUN: cgra-tv check loops.mlir copy.mlir --assume noalias
// OVERLAP: --assume noalias

// So may the elements of one argument.
// RUN: mlir-opt strided.mlir --convert-linalg-to-loops -o loops.mlir && cgra-tv check strided.mlir loops.mlir
// RUN: %exits 3 cgra-tv check loops.mlir strided.mlir | FileCheck %s --check-prefix=OVERLAP

//--- sum.mlir
func.func @f(%x: memref<4xi8>, %y: memref<i8>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>, affine_map<(i) -> ()>], iterator_types = ["reduction"]}
    ins(%x : memref<4xi8>) outs(%y : memref<i8>) {
  ^bb0(%a: i8, %total: i8):
    %s = arith.subi %a, %total : i8
    linalg.yield %s : i8
  }
  return
}

//--- shift.mlir
func.func @f(%m: memref<8xi8>) {
  %from = memref.subview %m[0] [3] [1] : memref<8xi8> to memref<3xi8, strided<[1]>>
  %to = memref.subview %m[1] [3] [1] : memref<8xi8> to memref<3xi8, strided<[1], offset: 1>>
  linalg.copy ins(%from : memref<3xi8, strided<[1]>>) outs(%to : memref<3xi8, strided<[1], offset: 1>>)
  return
}

//--- buffered.mlir
func.func @f(%m: memref<8xi8>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %v = vector.load %m[%c0] : memref<8xi8>, vector<3xi8>
  vector.store %v, %m[%c1] : memref<8xi8>, vector<3xi8>
  return
}

//--- copy.mlir
func.func @f(%x: memref<4xi8>, %y: memref<4xi8>) {
  linalg.copy ins(%x : memref<4xi8>) outs(%y : memref<4xi8>)
  return
}

//--- strided.mlir
func.func @f(%x: memref<4xindex, strided<[?]>>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : memref<4xindex, strided<[?]>>) {
  ^bb0(%unused: index):
    %i = linalg.index 0 : index
    linalg.yield %i : index
  }
  return
}
