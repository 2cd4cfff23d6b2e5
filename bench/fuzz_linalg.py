"""Tests the ops of `linalg`, `vector.contract` and its relatives, and parallel reductions against mlir-runner."""

import argparse
import random
import re
import sys
from dataclasses import replace
from pathlib import Path

from .fuzz_runner import campaign
from .fuzz_tools import tool
from .programs import Program, finish
from .programs_builder import INDEX, Builder, Type, Value, listed
from .programs_linalg import INEXACT, LINALG_CASES, Case, Operands, affine_map, cases, numbers, random_shape

BATCH = 40
SCHEDULE = """module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    %softmax = transform.structured.match ops{["linalg.softmax"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.structured.decompose_interface %softmax : (!transform.any_op) -> !transform.any_op
    %pack = transform.structured.match ops{["linalg.pack"]} in %root
      : (!transform.any_op) -> !transform.op<"linalg.pack">
    transform.structured.lower_pack %pack {lowerPadLikeWithInsertSlice = false} : (!transform.op<"linalg.pack">)
      -> (!transform.op<"tensor.pad">, !transform.op<"tensor.expand_shape">, !transform.op<"linalg.transpose">)
    %unpack = transform.structured.match ops{["linalg.unpack"]} in %root
      : (!transform.any_op) -> !transform.op<"linalg.unpack">
    transform.structured.lower_unpack %unpack {lowerUnpadLikeWithExtractSlice = false}
      : (!transform.op<"linalg.unpack">)
      -> (!transform.op<"tensor.empty">, !transform.op<"linalg.transpose">, !transform.op<"tensor.collapse_shape">,
          !transform.op<"tensor.extract_slice">)
    %vectors = transform.structured.match ops{["func.func"]} attributes {sym_visibility = "private"} in %root
      : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %vectors {
      transform.apply_patterns.vector.lower_scan
      transform.apply_patterns.vector.lower_contraction lowering_strategy = "outerproduct"
    } : !transform.any_op
    transform.yield
  }
}"""
TO_LOOPS = "--transform-interpreter --one-shot-bufferize --convert-linalg-to-loops --mlir-print-local-scope"
KINDS = {"i32": "add mul minsi minui maxsi maxui and or xor", "f32": "add mul minnumf maxnumf minimumf maximumf"}
REDUCTIONS = {"i32": "addi muli andi ori", "f32": "maximumf minimumf"}


def flat(b: Builder, value: Value) -> Value:
    row = Type(value.type.element, value.type.lanes)
    return value if value.type == row else b.emit(row, f"vector.shape_cast {value} : {value.type} to {row}")


def exact(b: Builder, type: Type) -> Value:
    """Floats are small integers, whose sums are the same in any order."""
    if not type.is_float:
        return numbers(b, type)
    return b.constant(type, *(type.encode(b.rng.randint(1, 9)) for _ in range(type.lanes or 1)))


def bits(b: Builder, shape: list[int]) -> Value:
    type = Type.shaped("i1", shape)
    return b.constant(type, *(b.chance(0.7) for _ in range(type.lanes)))


def maybe_masked(b: Builder, type: Type, text: str, shape: list[int]) -> list[Value]:
    if b.chance(0.4):
        mask = bits(b, shape)
        text = f"vector.mask {mask} {{ {text} }} : {mask.type} -> {type}"
    return [flat(b, b.emit(type, text))]


def contract(b: Builder) -> list[Value]:
    layouts = b.rng.choice(["mk kn mn", "km kn mn", "mk nk nm", "mk k m", "km k m", "k k ", "kl lk ", "bmk bkn bmn"])
    *inputs, output = layouts.split(" ")
    sizes = {axis: b.rng.randint(2, 3) for axis in "bmnkl" if axis in layouts}
    # Upstream lowers other kinds and mixed types only for matrices.
    is_matrix = "m" in layouts and "b" not in layouts
    narrow, wide = b.rng.choice([("i32", "i32"), ("f32", "f32"), *[("i8", "i32"), ("f16", "f32")] * is_matrix])
    kind = b.rng.choice(KINDS[wide].split()) if is_matrix and b.chance(0.5) else "add"
    result = Type.shaped(wide, [sizes[axis] for axis in output]) if output else Type(wide)
    left, right = (exact(b, Type.shaped(narrow, [sizes[axis] for axis in layout])) for layout in inputs)
    maps = listed([affine_map([*sizes], layout) for layout in (*inputs, output)])
    iterators = listed(['"parallel"' if axis in output else '"reduction"' for axis in sizes])
    trait = f"{{indexing_maps = [{maps}], iterator_types = [{iterators}], kind = #vector.kind<{kind}>}}"
    text = f"vector.contract {trait} {left}, {right}, {exact(b, result)} : {left.type}, {right.type} into {result}"
    return maybe_masked(b, result, text, [*sizes.values()])


def outer_product(b: Builder) -> list[Value]:
    element, rows, columns = b.rng.choice([*KINDS]), b.rng.randint(1, 3), b.rng.choice([0, 2, 3])
    shape, left, right = [rows, columns][: 1 + bool(columns)], *(numbers(b, Type(element, n)) for n in (rows, columns))
    result, types = Type.shaped(element, shape), f"{left.type}, {right.type}"
    if b.chance(0.2):
        return [flat(b, b.emit(result, f"vector.outerproduct {left}, {right} : {types}"))]
    kind = f"{{kind = #vector.kind<{b.rng.choice(['add', b.rng.choice(KINDS[element].split())])}>}}"
    return maybe_masked(b, result, f"vector.outerproduct {left}, {right}, {numbers(b, result)} {kind} : {types}", shape)


def scan(b: Builder) -> list[Value]:
    element, shape = b.rng.choice([*KINDS]), random_shape(b, 1)
    axis, kind = b.rng.randrange(len(shape)), b.rng.choice(KINDS[element].split())
    source, first = (numbers(b, Type.shaped(element, own)) for own in (shape, shape[:axis] + shape[axis + 1 :]))
    attributes = f"{{inclusive = {b.rng.choice(['true', 'false'])}, reduction_dim = {axis}}}"
    text = f"vector.scan <{kind}>, {source}, {first} {attributes} : {source.type}, {first.type}"
    return [flat(b, result) for result in b.emit_many([source.type, first.type], text)]


def interleaving(b: Builder) -> list[Value]:
    *outer, last = random_shape(b, 1)
    half, whole = (Type.shaped("i16", [*outer, size]) for size in (last, 2 * last))
    joined = b.emit(whole, f"vector.interleave {numbers(b, half)}, {numbers(b, half)} : {half} -> {whole}")
    parts = b.emit_many([half, half], f"vector.deinterleave {numbers(b, whole)} : {whole} -> {half}")
    return [flat(b, result) for result in (joined, *parts)]


def indexed(b: Builder, name: str) -> list[Value]:
    has_indices, shape = name in ("gather", "scatter"), b.rng.choice([[9], [3, 4]])
    make = Operands(b, ["tensor", "memref"][not has_indices :])
    base, mask, given = make.shaped(shape, "i32"), bits(b, [4]), numbers(b, Type("i32", 4))
    place, types = f"{base.name}[{listed([b.constant(INDEX, 1) for _ in shape])}]", [base.type, mask.type, given.type]
    if has_indices:
        indices = b.constant(Type(b.rng.choice(["i8", "i32", "index"]), 4), *b.rng.sample(range(-1, 7), 4))
        place, types = f"{place} [{indices}]", [base.type, indices.type, *types[1:]]
    text = f"vector.{name} {place}, {mask}, {given} : {listed(types)}"
    if name in ("gather", "expandload"):
        return [b.emit(given.type, f"{text} into {given.type}")]
    return make.written(f"{text} -> {base.type}" if make.kind == "tensor" else text, base)


def transfer(b: Builder, name: str) -> list[Value]:
    make, order, shape = Operands(b, ["tensor"]), b.rng.sample("ij", 2), [b.rng.randint(1, 4) for _ in range(2)]
    base, given = make.shaped([3, 3], "i32"), numbers(b, Type.shaped("i32", shape))
    place = f"{base.name}[{listed([b.constant(INDEX, b.rng.randrange(3)) for _ in range(2)])}]"
    mask = f", {bits(b, shape if order[0] == 'i' else shape[::-1])}" if b.chance(0.5) else ""
    rest = f"{mask} {{permutation_map = {affine_map('ij', order)}}}"
    if name == "transfer_write":
        return make.written(f"vector.transfer_write {given}, {place}{rest} : {given.type}, {base.type}", base)
    text = f"vector.transfer_read {place}, {make.scalar('i32').name}{rest} : {base.type}, {given.type}"
    return [flat(b, b.emit(given.type, text))]


def parallel(b: Builder, dialect: str) -> list[Value]:
    make, type = Operands(b, ["memref"]), Type(b.rng.choice([*REDUCTIONS]))
    base, ends, step = make.shaped([3, 4], type.element), [b.rng.randint(1, 3), 4], b.rng.randint(1, 3)
    load = f"%x = memref.load {base.name}[%i, %j] : {base.type}"
    if dialect == "affine":
        kind = b.rng.choice(REDUCTIONS[type.element].split())
        head = f'(0, 1) to ({listed(ends)}) step (1, {step}) reduce ("{kind}")'
        return [b.emit(type, f"affine.parallel (%i, %j) = {head} -> {type} {{ {load}\n affine.yield %x : {type} }}")]
    lows, highs, steps = (listed([b.constant(INDEX, n) for n in own]) for own in ([0, 1], ends, [1, step]))
    combiner = b.rng.choice(["maximumf", "minnumf"] if type.is_float else ["addi", "muli", "xori", "minui"])
    region = f"^bb0(%y: {type}, %z: {type}):\n %w = arith.{combiner} %y, %z : {type}\n scf.reduce.return %w : {type}"
    head = f"({lows}) to ({highs}) step ({steps}) init ({numbers(b, type)}) -> {type}"
    return [b.emit(type, f"scf.parallel (%i, %j) = {head} {{ {load}\n scf.reduce(%x : {type}) {{ {region} }} }}")]


CASES: dict[str, Case] = {
    **{f"linalg.{name}": case for name, case in LINALG_CASES.items()},
    "vector.contract": contract,
    "vector.outerproduct": outer_product,
    "vector.scan": scan,
    "vector.interleave": interleaving,
    **{f"vector.{name}": case for name, case in cases(indexed, "gather scatter expandload compressstore").items()},
    **{f"vector.{name}": case for name, case in cases(transfer, "transfer_read transfer_write").items()},
    **{f"{name}.parallel": case for name, case in cases(parallel, "affine scf").items()},
}


def generate(op: str, seed: int) -> Program:
    b, name = Builder(random.Random(f"{op} {seed}"), (), (), risk=0), f"{op.replace('.', '_')}_{seed}"
    results = CASES[op](b)
    types, outer = [result.type for result in results], Builder(b.rng, (), (), risk=0)
    called = outer.emit_many(types, f"func.call @{name}_body() : () -> ({listed(types)})")
    body = finish(b, f"private @{name}_body", [], results)
    return Program(name, types, finish(outer, f"@{name}", [], called), body, has_room=op.endswith(INEXACT))


def with_loops(programs: list[Program], schedule: Path) -> list[Program]:
    """Each program, with its lowering to loops as what is run."""
    library = f"--transform-preload-library=transform-library-paths={schedule}"
    texts = "// -----\n".join(program.text for program in programs)
    modules = tool("mlir-opt", "--split-input-file", library, *TO_LOOPS.split(), text=texts).split("// -----\n")
    return [
        replace(program, stand_ins=((program.text, "\n".join([*module.strip().split("\n")[1:-1], ""])),))
        for program, module in zip(programs, modules, strict=True)
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first round")
    parser.add_argument("--rounds", type=int, default=10, help="how many programs for each op")
    parser.add_argument("--only", default="", help="take the ops that match this regular expression")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options = parser.parse_args()
    chosen = [op for op in CASES if re.search(options.only, op)]
    if not chosen:
        parser.error(f"no op matches {options.only}")
    options.folder.mkdir(parents=True, exist_ok=True)
    schedule = options.folder / "schedule.mlir"
    schedule.write_text(SCHEDULE)
    programs = [generate(op, seed) for seed in range(options.seed, options.seed + options.rounds) for op in chosen]
    return campaign(with_loops(programs, schedule), BATCH, options.folder, options.timeout)


if __name__ == "__main__":
    sys.exit(main())
