// What the fabric cannot compute is refused at its line.
// RUN: %exits 2 cgra-opt %s --split-input-file --cgra-dataflow | FileCheck %s
// RUN: rm -rf %t && sed "/^.. -----/,\$d" %s > %t.mlir
// RUN: %exits 2 cgra-tv compile %t.mlir -o %t | FileCheck %s --check-prefix=COMPILE
// RUN: test ! -e %t
// COMPILE: .mlir:{{[0-9]+}}:8: error: math.ctpop is not supported

// An operation with no primitive.
// CHECK: unsupported.mlir:[[#@LINE+2]]:{{[0-9]+}}: error: math.ctpop is not supported
func.func @k(%a: i16, %b: i16) -> i16 {
  %r = math.ctpop %a : i16
  return %r : i16
}

// -----

// A port wider than 64 bits.
// CHECK: unsupported.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: {{.*}}i128
func.func @k(%a: i128) -> i128 {
  return %a : i128
}

// -----

// Another float type.
// CHECK: unsupported.mlir:[[#@LINE+1]]:{{[0-9]+}}: error: the type f32 is not supported
func.func @k(%a: f32) -> f32 {
  return %a : f32
}

// -----

// A division of several words by a variable.
// CHECK: unsupported.mlir:[[#@LINE+4]]:{{[0-9]+}}: error: {{.*}}arith.divui
func.func @k(%a: i16, %b: i16) -> i16 {
  %x = arith.extui %a : i16 to i32
  %s = arith.addi %x, %x : i32
  %q = arith.divui %s, %x : i32
  %r = arith.trunci %q : i32 to i16
  return %r : i16
}
