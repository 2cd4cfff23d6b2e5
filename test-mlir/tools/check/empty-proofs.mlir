// A proof that holds because nothing can be observed says so.
// RUN: cgra-tv check %s %s | FileCheck %s

// CHECK: proved silent
// CHECK-NEXT: note: writes nothing and returns nothing, so there is nothing to compare
func.func @silent(%a: i16) {
  return
}

// CHECK: proved never_defined
// CHECK: note: its behaviour is always undefined, so anything refines it
func.func @never_defined(%a: i16) -> i16 {
  %zero = arith.constant 0 : i16
  %r = arith.divui %a, %zero : i16
  return %r : i16
}
