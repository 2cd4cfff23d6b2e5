// The ports of arrays of i1, i8 and i12 ignore their upper bits, whether the elements are taken as signed or not.
// RUN: rm -rf %t && mkdir %t && cd %t
// RUN: cgra-tv compile %s -o out %small | FileCheck %s --check-prefix=PROVED
// PROVED: proved choose (8 stages
// RUN: grep '"ignores_upper_bits": true' out/design.io.json

// Icarus agrees, with the top four bits of every input set.
// RUN: cgra-tv rtl -o rtl %small && iverilog -g2005 -o sim rtl/*.v
// RUN: cgra-tv run out/design.bs %small --in 1,0,1,0 200,7,128,1 5,2048,9,4095 --vectors vectors | FileCheck %s --check-prefix=VALUES
// VALUES: out = 200, {{.*}}2048{{.*}}, 128, {{.*}}-1
// RUN: %mutate vectors vectors 's/^(\w+ 0 \w+) (\w) /\1 f00\2 /' 's/^(\w+ 0 \w+) (\w\w) /\1 f0\2 /' 's/^(\w+ 0 \w+) (\w{3}) /\1 f\2 /'
// RUN: vvp -n sim +bitstream=out/design.bs +vectors=vectors | grep PASS

// The readers of a mask take the port's own word.
// RUN: sed -nE 's/^ *(%[0-9]+):2 = "fabric.pe"\((%[0-9]+)\).*/s,\1#0,\2,/p' out/memory.mlir | tail -n 2 | head -n 1 > bypass.sed
// RUN: %mutate out/memory.mlir bypassed.mlir "$(cat bypass.sed)"
// RUN: %exits 1 cgra-tv check out/scheduled.mlir bypassed.mlir %small | FileCheck %s --check-prefix=BYPASSED
// BYPASSED: refuted choose (memory

// No step may begin to ask for zeros.
// RUN: cp out/design.bs zeros.bs && %mutate out/design.io.json zeros.io.json '/ignores_upper_bits/d'
// RUN: %exits 1 cgra-tv check out/retimed.mlir zeros.bs %small | FileCheck %s --check-prefix=ZEROS
// ZEROS: rule the port flags on tile {{.*}} must ignore its upper bits, but the design does not state that

// Nor does a misspelt key.
// RUN: %mutate out/design.io.json zeros.io.json 's/ignores_upper_bits/ignore_upper_bits/'
// RUN: %exits 2 cgra-tv check out/retimed.mlir zeros.bs %small | FileCheck %s --check-prefix=MISSPELT
// MISSPELT: error: unknown field `ignore_upper_bits`
func.func @choose(%flags: memref<4xi1>, %bytes: memref<4xi8>, %samples: memref<4xi12>, %out: memref<4xi16>) {
  affine.for %i = 0 to 4 {
    %flag = affine.load %flags[%i] : memref<4xi1>
    %byte = affine.load %bytes[%i] : memref<4xi8>
    %sample = affine.load %samples[%i] : memref<4xi12>
    %unsigned = arith.extui %byte : i8 to i16
    %signed = arith.extsi %sample : i12 to i16
    %chosen = arith.select %flag, %unsigned, %signed : i16
    affine.store %chosen, %out[%i] : memref<4xi16>
  }
  return
}
