// A miscompilation by LLVM 22.1.8, reduced from llvm-project 90296.
// RUN: rm -rf %t && %exits 1 %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="canonicalize" reproducer=%t})' | FileCheck %s
// CHECK: error: canonicalize miscompiled @f
func.func @f(%x: index) -> (index, index) {
  %a = arith.index_cast %x : index to i8
  %b = arith.index_cast %a : i8 to index
  %c = arith.index_castui %x : index to i8
  %d = arith.index_castui %c : i8 to index
  return %b, %d : index, index
}
