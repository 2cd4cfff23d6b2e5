// A sum of signed products in four words is proved, and a wrong sign is refuted.
// RUN: rm -rf %t && cgra-tv compile %s -o %t
// RUN: %mutate %s %t/other.mlir 's/extsi %b/extui %b/' && %exits 1 cgra-tv check %t/other.mlir %t/dataflow.mlir

func.func @mac(%a: i32, %b: i32, %sum: i64) -> i64 {
  %x = arith.extsi %a : i32 to i64
  %y = arith.extsi %b : i32 to i64
  %product = arith.muli %x, %y : i64
  %next = arith.addi %sum, %product : i64
  return %next : i64
}
