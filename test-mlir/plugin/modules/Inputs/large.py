"""Prints a large module: `large.py KIND COUNT`."""

import sys
from collections.abc import Iterator

SIGNATURE = "(i32) -> i32"


def helpers(count: int) -> Iterator[str]:
    for number in range(count):
        yield f"func.func private @h{number}(%a: i32) -> i32 {{\n  return %a : i32\n}}"
    yield "func.func @main(%r0: i32) -> i32 {"
    yield from (f"  %r{number + 1} = call @h{number}(%r{number}) : {SIGNATURE}" for number in range(count))
    yield f"  return %r{count} : i32\n}}"


def chain(count: int) -> Iterator[str]:
    yield "func.func @f0(%a: i32) -> i32 {\n  return %a : i32\n}"
    for number in range(1, count):
        yield f"func.func @f{number}(%a: i32) -> i32 {{\n  %r = call @f{number - 1}(%a) : {SIGNATURE}"
        yield "  return %r : i32\n}"


def tables(count: int) -> Iterator[str]:
    table = "memref<256x256xf32>"
    for number in range(count):
        yield f'memref.global "private" constant @w{number} : {table} = dense<{number}.0>'
        yield f"func.func @f{number}() -> f32 {{\n  %w = memref.get_global @w{number} : {table}"
        yield f"  %r = affine.load %w[1, 1] : {table}\n  return %r : f32\n}}"


def doubling(count: int) -> Iterator[str]:
    yield "#a0 = [1, 1]"
    yield from (f"#a{number + 1} = [#a{number}, #a{number}]" for number in range(count))
    yield f"func.func @f(%a: i16) -> i16 attributes {{x = #a{count}}} {{\n  return %a : i16\n}}"


KINDS = {"helpers": helpers, "chain": chain, "tables": tables, "doubling": doubling}
print(*KINDS[sys.argv[1]](int(sys.argv[2])), sep="\n")
