// The two sides count in other widths and directions, or move a view in place of an index.
// RUN: %pair && %proves wide.mlir && %proves down.mlir && %proves view.mlir
// A fault that no bound reaches is not proved.
// RUN: %mutate wide.mlir late.mlir 's/trunci %%i : i64 to i32/trunci %%i : i64 to i16 %%back = arith.extui %%narrow : i16 to i32/; s/return %%narrow/return %%back/'
// RUN: %exits 3 cgra-tv check before.mlir late.mlir --unroll 2

//--- before.mlir
func.func @f(%data: memref<?xi32>, %n: i32, %key: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^test(%zero : i32)
^test(%i: i32):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^look, ^done
^look:
  %at = arith.index_cast %i : i32 to index
  %x = memref.load %data[%at] : memref<?xi32>
  %found = arith.cmpi eq, %x, %key : i32
  %next = arith.addi %i, %one overflow<nsw> : i32
  cf.cond_br %found, ^done, ^test(%next : i32)
^done:
  return %i : i32
}

//--- wide.mlir
func.func @f(%data: memref<?xi32>, %n: i32, %key: i32) -> i32 {
  %zero = arith.constant 0 : i64
  %one = arith.constant 1 : i64
  %end = arith.extsi %n : i32 to i64
  %runs = arith.cmpi sgt, %end, %zero : i64
  cf.cond_br %runs, ^look(%zero : i64), ^done(%zero : i64)
^look(%j: i64):
  %at = arith.index_cast %j : i64 to index
  %x = memref.load %data[%at] : memref<?xi32>
  %found = arith.cmpi eq, %x, %key : i32
  cf.cond_br %found, ^done(%j : i64), ^step
^step:
  %next = arith.addi %j, %one overflow<nsw, nuw> : i64
  %is_last = arith.cmpi eq, %next, %end : i64
  cf.cond_br %is_last, ^done(%end : i64), ^look(%next : i64)
^done(%i: i64):
  %narrow = arith.trunci %i : i64 to i32
  return %narrow : i32
}

//--- down.mlir
func.func @f(%data: memref<?xi32>, %n: i32, %key: i32) -> i32 {
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  cf.br ^test(%n : i32)
^test(%left: i32):
  %i = arith.subi %n, %left : i32
  %more = arith.cmpi sgt, %left, %zero : i32
  cf.cond_br %more, ^look, ^done
^look:
  %at = arith.index_cast %i : i32 to index
  %x = memref.load %data[%at] : memref<?xi32>
  %found = arith.cmpi eq, %x, %key : i32
  %fewer = arith.subi %left, %one : i32
  cf.cond_br %found, ^done, ^test(%fewer : i32)
^done:
  return %i : i32
}

//--- view.mlir
!rest = memref<?xi32, strided<[1], offset: ?>>
func.func @f(%data: memref<?xi32>, %n: i32, %key: i32) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0 : i32
  %one = arith.constant 1 : i32
  %all = memref.cast %data : memref<?xi32> to !rest
  cf.br ^test(%zero, %all : i32, !rest)
^test(%i: i32, %rest: !rest):
  %more = arith.cmpi slt, %i, %n : i32
  cf.cond_br %more, ^look, ^done
^look:
  %x = memref.load %rest[%c0] : !rest
  %found = arith.cmpi eq, %x, %key : i32
  %next = arith.addi %i, %one : i32
  %size = memref.dim %rest, %c0 : !rest
  %fewer = arith.subi %size, %c1 : index
  %tail = memref.subview %rest[1] [%fewer] [1] : !rest to !rest
  cf.cond_br %found, ^done, ^test(%next, %tail : i32, !rest)
^done:
  return %i : i32
}
