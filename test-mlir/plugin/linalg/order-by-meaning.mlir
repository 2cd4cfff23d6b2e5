// The order of a later op's points also shows through what the meaning of an op in its region does.
// RUN: %pair && %verdicts before.mlir after.mlir --semantics meanings.mlir --timeout 2 | FileCheck %s
// CHECK: logs: unknown

//--- meanings.mlir
func.func @log(%x: i8) attributes {tv.op = "dsp.log"} {
  vector.print %x : i8
  return
}

//--- before.mlir
func.func @logs(%x: memref<2xi8>) {
  affine.for %i = 0 to 2 {
    %v = affine.load %x[%i] : memref<2xi8>
    "dsp.log"(%v) : (i8) -> ()
    affine.store %v, %x[%i] : memref<2xi8>
  }
  return
}

//--- after.mlir
func.func @logs(%x: memref<2xi8>) {
  linalg.generic {indexing_maps = [affine_map<(i) -> (i)>], iterator_types = ["parallel"]} outs(%x : memref<2xi8>) {
  ^bb0(%v: i8):
    "dsp.log"(%v) : (i8) -> ()
    linalg.yield %v : i8
  }
  return
}
