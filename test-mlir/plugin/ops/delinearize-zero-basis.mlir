// A divisor or a basis that is not positive is undefined behaviour, so upstream may lower it to a division.
// RUN: %pair && mlir-opt before.mlir --lower-affine -o after.mlir && %proves after.mlir | FileCheck %s
// CHECK-COUNT-4: proved
//
// RUN: %exits 1 cgra-tv check --reproducer failures guarded.mlir hoisted.mlir | FileCheck %s --check-prefix=HOISTED
// HOISTED-LABEL: refuted zero (
// HOISTED: behaviour = undefined
// HOISTED-LABEL: unknown negative (
// HOISTED: an op of the later function that may get invalid operands
// HOISTED-LABEL: unknown negative_outer_index (
// HOISTED: whether the first index of a disjoint linearization may be negative

//--- before.mlir
func.func @delinearize(%a: index, %b: index) -> (index, index) {
  %r:2 = affine.delinearize_index %a into (%b) : index, index
  return %r#0, %r#1 : index, index
}
func.func @floordiv(%a: index, %b: index) -> index {
  %r = affine.apply affine_map<(d0)[s0] -> (d0 floordiv s0)>(%a)[%b]
  return %r : index
}
func.func @mod(%a: index, %b: index) -> index {
  %r = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%a)[%b]
  return %r : index
}
func.func @linearize(%a: index, %b: index, %c: index) -> index {
  %r = affine.linearize_index disjoint [%a, %b, %c] by (4, 5, 6) : index
  return %r : index
}

//--- guarded.mlir
func.func @zero(%a: index, %b: index) -> index { return %a : index }
func.func @negative(%a: index, %b: index) -> index { return %a : index }
func.func @negative_outer_index(%a: index, %b: index) -> index {
  %r = affine.linearize_index disjoint [%a, %b] by (1, 4) : index
  return %r : index
}

//--- hoisted.mlir
func.func @zero(%a: index, %b: index) -> index {
  %r = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%a)[%b]
  return %a : index
}
func.func @negative(%a: index, %b: index) -> index {
  %one = arith.constant 1 : index
  %odd = arith.ori %b, %one : index
  %r = affine.apply affine_map<(d0)[s0] -> (d0 mod s0)>(%a)[%odd]
  return %a : index
}
// As canonicalize leaves it.
func.func @negative_outer_index(%a: index, %b: index) -> index { return %b : index }
