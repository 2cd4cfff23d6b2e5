// RUN: %opt %s --pass-pipeline='builtin.module(tv-each{pipeline="func.func(affine-loop-tile{tile-size=32},affine-loop-normalize)" report=%t.json})' -o %t.mlir
// RUN: FileCheck %s < %t.json
// CHECK: "verdict": "proved"
func.func @f(%m: memref<61xi16>, %s: i16) {
  affine.for %i = 0 to 61 {
    affine.store %s, %m[%i] : memref<61xi16>
  }
  return
}
