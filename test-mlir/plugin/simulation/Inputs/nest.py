"""Prints a function with as many loops inside each other as the argument says. Each loads its bound."""

import sys

depth = int(sys.argv[1])
print("func.func @nest(%bounds: memref<?xindex>, %data: memref<?xf32>, %d: index, %s0: f32) -> f32 {")
print("%c0 = arith.constant 0 : index\n%c1 = arith.constant 1 : index\n%i0 = arith.constant 0 : index")
for level in range(1, depth + 1):
    print(f"%n{level} = memref.load %bounds[%i{level - 1}] : memref<?xindex>")
    print(f"%r{level} = scf.for %i{level} = %c0 to %n{level} step %c1 iter_args(%s{level} = %s{level - 1}) -> f32 {{")
print(f"%p = arith.muli %i1, %i{depth} : index\n%q = arith.divui %p, %d : index")
print(f"%x = memref.load %data[%q] : memref<?xf32>\n%r{depth + 1} = arith.mulf %x, %s{depth} : f32")
print(f"memref.store %s1, %data[%i{depth}] : memref<?xf32>")
for level in range(depth, 0, -1):
    print(f"scf.yield %r{level + 1} : f32\n}}")
print("return %r1 : f32\n}")
