"""Tests that what the lowering to LLVM makes means what mlir-runner computes: intrinsics, vectors and descriptors."""

import argparse
import random
import sys
import textwrap
from dataclasses import replace
from pathlib import Path

from .fuzz_runner import BATCH, campaign
from .fuzz_tools import tool
from .programs import Program, finish, generate
from .programs_builder import BOOL, Builder, Type, Value, listed, types_of

WIDTHS = ("i8", "i16", "i32", "i64")
LANES = (2, 4, 8)
I32, I64 = Type("i32"), Type("i64")
REDUCTIONS = ("add", "mul", "and", "or", "xor", "smax", "smin", "umax", "umin")
STATEMENTS_IN_PROGRAM = 10
TO_DESCRIPTORS = ("--expand-strided-metadata", "--lower-affine", "--finalize-memref-to-llvm")


def generic(b: Builder, type: Type, name: str, *operands: Value, attributes: str = "") -> Value:
    return b.emit(type, f'"llvm.{name}"({listed(operands)}) {attributes} : ({types_of(operands)}) -> {type}')


def members(b: Builder, name: str, types: list[Type], *operands: Value) -> list[Value]:
    """The results of an op that gives a struct."""
    whole, struct = b.name(), f"!llvm.struct<({listed(types)})>"
    b.line(f'{whole} = "llvm.{name}"({listed(operands)}) : ({types_of(operands)}) -> {struct}')
    return [b.emit(type, f"llvm.extractvalue {whole}[{at}] : {struct}") for at, type in enumerate(types)]


def vector(b: Builder) -> Value:
    return b.pick(Type(b.rng.choice(b.elements), b.rng.choice(LANES)))


def with_overflow(b: Builder) -> None:
    type, name = b.random_type(), b.rng.choice("su") + b.rng.choice(["add", "sub", "mul"])
    b.offer(*members(b, f"intr.{name}.with.overflow", [type, type.of("i1")], b.pick(type), b.pick(type)))


def saturating(b: Builder) -> None:
    type, kind = b.random_type(), b.rng.choice(["add", "sub", "shl"])
    second = b.constant(type, b.rng.randrange(type.width)) if kind == "shl" else b.pick(type)
    b.offer(generic(b, type, f"intr.{b.rng.choice('su')}{kind}.sat", b.pick(type), second))


def bits(b: Builder) -> None:
    type = b.random_type()
    name = b.rng.choice(["fshl", "fshr", "bitreverse", "scmp", "ucmp", *["bswap"] * (type.width % 16 == 0)])
    count = {"fsh": 3, "scm": 2, "ucm": 2}.get(name[:3], 1)
    result = type.of(b.rng.choice(WIDTHS)) if count == 2 else type
    b.offer(generic(b, result, f"intr.{name}", *(b.pick(type) for _ in range(count))))


def element(b: Builder) -> None:
    whole = vector(b)
    scalar, index = Type(whole.type.element), b.constant(b.rng.choice([I32, I64]), b.rng.randrange(whole.type.lanes))
    b.offer(generic(b, scalar, "extractelement", whole, index))
    b.offer(generic(b, whole.type, "insertelement", whole, b.pick(scalar), index))


def shuffle(b: Builder) -> None:
    first, lanes = vector(b), b.rng.choice(LANES)
    mask = f"<{{mask = array<i32: {listed(b.rng.choices(range(2 * first.type.lanes), k=lanes))}>}}>"
    b.offer(generic(b, Type(first.type.element, lanes), "shufflevector", first, b.pick(first.type), attributes=mask))


def parts(b: Builder) -> None:
    half = b.pick(Type(b.rng.choice(b.elements), b.rng.choice(LANES[:-1])))
    whole, position = Type(half.type.element, 2 * half.type.lanes), b.rng.choice([0, half.type.lanes])
    at = f"<{{pos = {position} : i64}}>"
    b.offer(generic(b, whole, "intr.vector.interleave2", half, b.pick(half.type)))
    b.offer(generic(b, whole, "intr.vector.insert", b.pick(whole), half, attributes=at))
    b.offer(generic(b, half.type, "intr.vector.extract", b.pick(whole), attributes=at))
    b.offer(*members(b, "intr.vector.deinterleave2", [half.type] * 2, b.pick(whole)))
    b.offer(generic(b, whole, "intr.stepvector"))


def reduction(b: Builder) -> None:
    whole, kind = vector(b), b.rng.choice(REDUCTIONS)
    scalar, length = Type(whole.type.element), b.constant(I32, b.rng.randint(1, whole.type.lanes))
    b.offer(generic(b, scalar, f"intr.vector.reduce.{kind}", whole))
    b.offer(generic(b, scalar, f"intr.vp.reduce.{kind}", b.pick(scalar), whole, b.pick(whole.type.of("i1")), length))


def float_reduction(b: Builder) -> None:
    scalar, lanes = Type("f32"), b.rng.choice(LANES)
    start, *numbers = (scalar.encode(b.rng.uniform(-200, 200)) for _ in range(lanes + 1))
    whole, kind = (
        b.constant(Type("f32", lanes), *numbers),
        b.rng.choice(["add", "mul", "max", "min", "maximum", "minimum"]),
    )
    first = [b.constant(scalar, start)] if kind in ("add", "mul") else []
    b.offer(generic(b, scalar, f"intr.vector.reduce.f{kind}", *first, whole))


def masked(b: Builder) -> None:
    """One write and one read under a mask, in a filled array on the stack."""
    first, base, lanes = vector(b), b.name(), b.name()
    type, mask, offsets = first.type, first.type.of("i1"), first.type.of("i32")
    b.line(f"{base} = llvm.alloca {b.constant(I64, type.lanes)} x {type.element} : (i64) -> !llvm.ptr")
    b.line(f"llvm.store {first}, {base} {{alignment = 1 : i64}} : {type}, !llvm.ptr")
    indices, pointers = b.constant(offsets, *b.rng.choices(range(type.lanes), k=type.lanes)), f"{type.of('!llvm.ptr')}"
    b.line(f"{lanes} = llvm.getelementptr {base}[{indices}] : (!llvm.ptr, {offsets}) -> {pointers}, {type.element}")
    aligned = "<{alignment = 1 : i32}>"
    forms = [("load", "store", base, "!llvm.ptr", aligned), ("gather", "scatter", lanes, pointers, aligned)]
    forms.append(("expandload", "compressstore", base, "!llvm.ptr", ""))
    _, name, place, kind, attributes = b.rng.choice(forms)
    operands = f"{b.pick(type)}, {place}, {b.pick(mask)}"
    b.line(f'"llvm.intr.masked.{name}"({operands}) {attributes} : ({type}, {kind}, {mask}) -> ()')
    name, _, place, kind, attributes = b.rng.choice(forms)
    operands = f"{place}, {b.pick(mask)}, {b.pick(type)}"
    b.offer(b.emit(type, f'"llvm.intr.masked.{name}"({operands}) {attributes} : ({kind}, {mask}, {type}) -> {type}'))


STATEMENTS = (with_overflow, saturating, bits, bits, element, shuffle, parts, reduction, float_reduction, masked)


def intrinsics(seed: int) -> Program:
    rng, name = random.Random(f"intrinsics {seed}"), f"intrinsics_{seed}"
    b = Builder(rng, STATEMENTS, rng.sample(WIDTHS, 2), risk=0)
    b.lanes = [0, 0, *LANES]
    b.block(STATEMENTS_IN_PROGRAM)
    results = b.values or [b.constant(BOOL, 1)]
    return Program(name, [value.type for value in results], finish(b, f"@{name}", [], results), "")


def descriptors(seed: int) -> Program:
    """A program on memrefs, after they have become descriptors and pointers."""
    program = generate(seed, "memref", is_closed=True)
    module = tool("mlir-opt", *TO_DESCRIPTORS, text=program.text).strip()
    text = textwrap.dedent(module.removeprefix("module {\n").removesuffix("}"))
    start = text.index(f"func.func @{program.name}(")
    return replace(program, callees=text[:start], function=text[start:])


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=350, help="how many programs of intrinsics")
    parser.add_argument("--lowered", type=int, default=50, help="how many programs on descriptors")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options = parser.parse_args()
    # Each lowered program declares malloc, so two cannot be in one file.
    kinds = [(intrinsics, options.count, BATCH), (descriptors, options.lowered, 1)]
    statuses = [
        campaign([make(options.seed + n) for n in range(count)], batch, options.folder / make.__name__, options.timeout)
        for make, count, batch in kinds
    ]
    return max(statuses)


if __name__ == "__main__":
    sys.exit(main())
