// The compiler orders the host's ports in each of these, and `run`, whose host has one buffer, gets the source's results.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: cgra-tv compile %s -o out | FileCheck %s --check-prefix=PROVED
// PROVED-COUNT-7: proved {{.*}} (8 stages
// DEFINE: %{name} =
// DEFINE: %{data} = 1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16
// DEFINE: %{compare} = cgra-tv run %s --kernel %{name} --in %{data} > wanted && cgra-tv run out/%{name}/design.bs --in %{data} | diff wanted -

// Both stores are in one statement, and the dead one takes longer, so the live export is held back in a memory.
// REDEFINE: %{name} = same_statement
// RUN: %{compare}
// RUN: grep -E 'stream.export.*delay = [5-9]' out/same_statement/scheduled.mlir
// RUN: %mutate out/same_statement/scheduled.mlir eager.mlir 's/, delay = [0-9]+//'
// RUN: %exits 1 cgra-tv check out/same_statement/pipelined.mlir eager.mlir | grep 'a dead value must leave before the live one'
// The memory gives each word a cycle late.
// RUN: %mutate out/same_statement/memory.mlir late.mlir '/fabric.storage/s/read_value = 0/read_value = -1/'
// RUN: %exits 1 cgra-tv check out/same_statement/scheduled.mlir late.mlir | grep 'does not carry its export'
func.func @same_statement(%in: memref<16xi16>, %out: memref<17xi16>) {
  affine.for %i = 0 to 16 {
    %x = affine.load %in[%i] : memref<16xi16>
    %p = arith.muli %x, %x : i16
    %q = arith.xori %p, %x : i16
    %r = arith.muli %q, %q : i16
    %s = arith.xori %r, %q : i16
    %t = arith.muli %s, %s : i16
    %u = arith.xori %t, %s : i16
    %v = arith.muli %u, %u : i16
    affine.store %x, %out[%i] : memref<17xi16>
    affine.store %v, %out[%i + 1] : memref<17xi16>
  }
  return
}

// With no PE on the way, a word would leave in the cycle in which it enters.
// REDEFINE: %{name} = copy
// RUN: %{compare}
func.func @copy(%a: memref<16xi16>) {
  affine.for %i = 0 to 16 {
    %x = affine.load %a[%i] : memref<16xi16>
    affine.store %x, %a[%i] : memref<16xi16>
  }
  return
}

// A constant overwrites an element that is still to be read.
// REDEFINE: %{name} = shift
// RUN: %{compare}
func.func @shift(%a: memref<16xi8>) {
  %zero = arith.constant 0 : i8
  affine.for %i = 0 to 15 {
    %x = affine.load %a[%i + 1] : memref<16xi8>
    affine.store %x, %a[%i] : memref<16xi8>
  }
  affine.store %zero, %a[15] : memref<16xi8>
  return
}

// REDEFINE: %{name} = transpose
// RUN: %{compare}
func.func @transpose(%a: memref<4x4xi16>) {
  %t = memref.alloc() : memref<4x4xi16>
  affine.for %y = 0 to 4 {
    affine.for %x = 0 to 4 {
      %v = affine.load %a[%y, %x] : memref<4x4xi16>
      affine.store %v, %t[%y, %x] : memref<4x4xi16>
    }
  }
  affine.for %y = 0 to 4 {
    affine.for %x = 0 to 4 {
      %v = affine.load %t[%y, %x] : memref<4x4xi16>
      affine.store %v, %a[%x, %y] : memref<4x4xi16>
    }
  }
  return
}

// Three ports write one element.
// REDEFINE: %{name} = layers
// RUN: %{compare}
func.func @layers(%in: memref<16xi16>, %out: memref<16xi16>) {
  %one = arith.constant 1 : i16
  %two = arith.constant 2 : i16
  affine.for %i = 0 to 16 {
    %x = affine.load %in[%i] : memref<16xi16>
    affine.store %x, %out[%i] : memref<16xi16>
  }
  affine.for %i = 0 to 8 {
    affine.store %one, %out[15 - %i] : memref<16xi16>
  }
  affine.for %i = 0 to 3 {
    affine.store %two, %out[%i * 4 + 1] : memref<16xi16>
  }
  return
}

// Neither the proof nor the design grows with the frame. Only the half that is read is fed, so no word waits.
// RUN: not grep fabric.storage out/halves/memory.mlir
func.func @halves(%a: memref<8192x4096xi16>) {
  affine.for %y = 0 to 4096 {
    affine.for %x = 0 to 4096 {
      %v = affine.load %a[%y, %x] : memref<8192x4096xi16>
      affine.store %v, %a[%y + 4096, %x] : memref<8192x4096xi16>
    }
  }
  return
}

func.func @pad(%in: memref<4000x3000xi16>, %out: memref<4002x3002xi16>) {
  %zero = arith.constant 0 : i16
  affine.for %y = 0 to 4002 {
    affine.for %x = 0 to 3002 {
      affine.store %zero, %out[%y, %x] : memref<4002x3002xi16>
    }
  }
  affine.for %y = 0 to 4000 {
    affine.for %x = 0 to 3000 {
      %v = affine.load %in[%y, %x] : memref<4000x3000xi16>
      affine.store %v, %out[%y + 1, %x + 1] : memref<4002x3002xi16>
    }
  }
  return
}
