// A buffer of each iteration is freed early or late, as data decides.
// RUN: %pair && mlir-opt before.mlir --affine-loop-tile=tile-size=16 -o after.mlir && %proves after.mlir
// RUN: %mutate after.mlir twice.mlir 's/xori (%%[0-9]+), %%true/andi \1, %%true/' && %refutes twice.mlir

//--- before.mlir
func.func @f(%a: memref<?xi32>, %limit: i32) -> memref<?xi32> {
  %c0 = arith.constant 0 : index
  %true = arith.constant true
  %n = memref.dim %a, %c0 : memref<?xi32>
  %out = memref.alloc(%n) : memref<?xi32>
  affine.for %i = 0 to %n {
    %x = affine.load %a[%i] : memref<?xi32>
    %cell = memref.alloc() : memref<i32>
    affine.store %x, %cell[] : memref<i32>
    affine.store %limit, %out[%i] : memref<?xi32>
    %is_early = arith.cmpi slt, %x, %limit : i32
    %is_late = arith.xori %is_early, %true : i1
    scf.if %is_early {
      memref.dealloc %cell : memref<i32>
    }
    scf.if %is_late {
      %y = memref.load %cell[] : memref<i32>
      memref.store %y, %out[%i] : memref<?xi32>
      memref.dealloc %cell : memref<i32>
    }
  }
  return %out : memref<?xi32>
}
