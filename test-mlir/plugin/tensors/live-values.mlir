// A tensor that is still in use after an update keeps its elements, so each function reads element %j of twice %a.
// A slip reads the updated tensor instead, which an update in the same buffer would hide.
// RUN: %pair && %proves after.mlir
// RUN: sed -E 's|^(.*) // slip: (.*)$|\2|' after.mlir > wrong.mlir
// RUN: %verdicts before.mlir wrong.mlir | FileCheck %s --implicit-check-not=unknown
// CHECK-COUNT-11: : refuted

//--- before.mlir
func.func @later_read(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %inside = tensor.extract %a[%i] : tensor<8xi32>
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @through_slice(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %inside = tensor.extract %a[%i] : tensor<8xi32>
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @in_callee(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %inside = tensor.extract %a[%i] : tensor<8xi32>
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @next_iteration(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %c16 = arith.constant 16 : i32
  %all = arith.muli %e, %c16 : i32
  %both = arith.addi %x, %x : i32
  %r = arith.addi %all, %both : i32
  return %r : i32
}
func.func @first_value(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @carried_twice(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @swapped(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @tile(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %inside = tensor.extract %a[%i] : tensor<8xi32>
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @tile_kept(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %inside = tensor.extract %a[%i] : tensor<8xi32>
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @tile_updated(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %inside = tensor.extract %a[%i] : tensor<8xi32>
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}
func.func @blocks(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %inside = tensor.extract %a[%i] : tensor<8xi32>
  %e = tensor.extract %a[%j] : tensor<8xi32>
  %r = arith.addi %e, %e : i32
  return %r : i32
}

//--- after.mlir
func.func private @update(%t: tensor<8xi32>, %x: i32, %i: index) -> tensor<8xi32> {
  %r = tensor.insert %x into %t[%i] : tensor<8xi32>
  return %r : tensor<8xi32>
}
func.func @later_read(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %old = arith.addi %a, %a : tensor<8xi32>
  %new = tensor.insert %x into %old[%i] : tensor<8xi32>
  %r = tensor.extract %old[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
// A slice that was taken before.
func.func @through_slice(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %old = arith.addi %a, %a : tensor<8xi32>
  %part = tensor.extract_slice %old[0] [8] [1] : tensor<8xi32> to tensor<8xi32>
  %new = tensor.insert %x into %old[%i] : tensor<8xi32>
  %r = tensor.extract %part[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
// The caller still has it.
func.func @in_callee(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %old = arith.addi %a, %a : tensor<8xi32>
  %new = func.call @update(%old, %x, %i) : (tensor<8xi32>, i32, index) -> tensor<8xi32>
  %r = tensor.extract %old[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
// Each iteration starts from the same tensor.
func.func @next_iteration(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %old = arith.addi %a, %a : tensor<8xi32>
  %last:2 = scf.for %k = %c0 to %c8 step %c1 iter_args(%sum = %x, %new = %a) -> (i32, tensor<8xi32>) {
    %seen = tensor.extract %old[%j] : tensor<8xi32> // slip: %seen = tensor.extract %new[%j] : tensor<8xi32>
    %next = tensor.insert %x into %old[%k] : tensor<8xi32>
    %more = arith.addi %sum, %seen : i32
    scf.yield %more, %next : i32, tensor<8xi32>
  }
  %r = arith.addi %last#0, %x : i32
  return %r : i32
}
// A loop's first value is read after it.
func.func @first_value(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %old = arith.addi %a, %a : tensor<8xi32>
  %new = scf.for %k = %c0 to %c8 step %c1 iter_args(%t = %old) -> tensor<8xi32> {
    %next = tensor.insert %x into %t[%k] : tensor<8xi32>
    scf.yield %next : tensor<8xi32>
  }
  %r = tensor.extract %old[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
func.func @carried_twice(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %old = arith.addi %a, %a : tensor<8xi32>
  %new, %kept = scf.for %k = %c0 to %c8 step %c1 iter_args(%t = %old, %u = %old) -> (tensor<8xi32>, tensor<8xi32>) {
    %next = tensor.insert %x into %t[%k] : tensor<8xi32>
    scf.yield %next, %u : tensor<8xi32>, tensor<8xi32>
  }
  %r = tensor.extract %kept[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
// Two tensors change places an even number of times.
func.func @swapped(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c8 = arith.constant 8 : index
  %old = arith.addi %a, %a : tensor<8xi32>
  %new = tensor.splat %x : tensor<8xi32>
  %p, %q = scf.for %k = %c0 to %c8 step %c1 iter_args(%t = %old, %u = %new) -> (tensor<8xi32>, tensor<8xi32>) {
    scf.yield %u, %t : tensor<8xi32>, tensor<8xi32>
  }
  %r = tensor.extract %p[%j] : tensor<8xi32> // slip: %r = tensor.extract %q[%j] : tensor<8xi32>
  return %r : i32
}
// The tensor is read while a tile of it is out.
func.func @tile(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %old = arith.addi %a, %a : tensor<8xi32>
  %tile = tensor.extract_slice %old[0] [8] [1] : tensor<8xi32> to tensor<8xi32>
  %new = tensor.insert %x into %tile[%i] : tensor<8xi32>
  %r = tensor.extract %old[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  %back = tensor.insert_slice %new into %old[0] [8] [1] : tensor<8xi32> into tensor<8xi32>
  return %r : i32
}
// A tile is read after it was put back, and the whole was updated.
func.func @tile_kept(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %old = arith.addi %a, %a : tensor<8xi32>
  %tile = tensor.extract_slice %old[0] [8] [1] : tensor<8xi32> to tensor<8xi32>
  %back = tensor.insert_slice %tile into %old[0] [8] [1] : tensor<8xi32> into tensor<8xi32>
  %new = tensor.insert %x into %back[%i] : tensor<8xi32>
  %r = tensor.extract %tile[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
// A tile is updated after it was put back.
func.func @tile_updated(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %old = arith.addi %a, %a : tensor<8xi32>
  %tile = tensor.extract_slice %old[0] [8] [1] : tensor<8xi32> to tensor<8xi32>
  %back = tensor.insert_slice %tile into %old[0] [8] [1] : tensor<8xi32> into tensor<8xi32>
  %new = tensor.insert %x into %tile[%i] : tensor<8xi32>
  %r = tensor.extract %back[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
func.func @blocks(%a: tensor<8xi32>, %x: i32, %i: index, %j: index) -> i32 {
  %old = arith.addi %a, %a : tensor<8xi32>
  %new = tensor.insert %x into %old[%i] : tensor<8xi32>
  cf.br ^next
^next:
  %r = tensor.extract %old[%j] : tensor<8xi32> // slip: %r = tensor.extract %new[%j] : tensor<8xi32>
  return %r : i32
}
