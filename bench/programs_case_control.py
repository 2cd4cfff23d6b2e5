"""Each op of `affine`, `scf`, `cf` and `func`, and the branches and calls of `llvm`."""

import math
from collections.abc import Iterator
from functools import partial

from .programs_builder import BOOL, INDEX, Type, Value, listed
from .programs_case import Case, Variant
from .programs_case_memref import dense

WORD = Type("i64")


def expression(c: Case, depth: int = 2) -> str:
    """Over a small `d0` and `d1`, and a positive `s0`."""
    if depth == 0:
        return c.rng.choice(["d0", "d1", "s0", str(c.rng.randint(-9, 9))])
    left, kind = expression(c, depth - 1), c.rng.choice(["+", "-", "*", "mod", "floordiv", "ceildiv"])
    if kind in "+-":
        return f"({left} {kind} {expression(c, depth - 1)})"
    return f"({left} {kind} {c.rng.choice(['s0', c.rng.randint(-4 if kind == '*' else 1, 7)])})"


def applied(c: Case, results: list[str], kind: str = "map", symbol: int | None = None) -> str:
    dimensions = listed([c.index(c.rng.randint(-20, 20)) for _ in range(2)])
    operands = f"({dimensions})[{c.index(c.rng.randint(1, 6) if symbol is None else symbol)}]"
    return f"affine_{kind}<(d0, d1)[s0] {'->' if kind == 'map' else ':'} ({listed(results)})>{operands}"


def affine_map(op: str, c: Case) -> None:
    for _ in range(3):
        results = [expression(c) for _ in range(1 if op == "affine.apply" else 3)]
        c.give(c.emit(INDEX, f"{op} {applied(c, results)}"))


def affine_division(operator: str, is_broken: bool, c: Case) -> None:
    c.fault = "undefined" * is_broken
    c.give(c.emit(INDEX, f"affine.apply {applied(c, [f'd0 {operator} s0'], symbol=0 if is_broken else None)}"))


def delinearize(has_bound: bool, is_broken: bool, c: Case) -> None:
    sizes = [c.rng.randint(1, 5) for _ in range(c.rng.randint(2, 4))]
    number = c.rng.randrange(math.prod(sizes)) if has_bound else c.rng.randint(-200, 200)
    basis = [c.static_or_dynamic(size) for size in sizes[1 - has_bound :]]
    if is_broken and has_bound:
        c.fault, number = "poison", c.rng.choice([-1, math.prod(sizes)])
    elif is_broken:
        c.fault, basis[-1] = "undefined", c.index(0)
    types = [INDEX] * len(sizes)
    c.give(*c.emit_many(types, f"affine.delinearize_index {c.index(number)} into ({listed(basis)}) : {listed(types)}"))


def linearize(has_bound: bool, flag: str, is_broken: bool, c: Case) -> None:
    sizes = [c.rng.randint(1, 5) for _ in range(c.rng.randint(2, 4))]
    digits = [c.rng.randrange(size) if flag else c.rng.randint(-9, 9) for size in sizes]
    if is_broken:
        c.fault, digits[-1] = "poison", c.rng.choice([-1, sizes[-1]])
    elif c.chance(0.3):
        # A bound leaves open whether this is allowed.
        digits[0], c.has_room = -c.rng.randint(1, 9), has_bound and bool(flag)
    basis = listed([c.static_or_dynamic(size) for size in sizes[1 - has_bound :]])
    indices = listed([c.index(digit) for digit in digits])
    c.give(c.emit(INDEX, f"affine.linearize_index {flag} [{indices}] by ({basis}) : index"))


def mixed_in(c: Case, total: Value, number: Value) -> Value:
    """Depends on each number, and on their order."""
    word = number if number.type == WORD else c.cast(cast_to_word(number.type), number, "i64")
    return c.op("arith.addi", c.op("arith.muli", total, c.constant(WORD, 31)), word)


def cast_to_word(type: Type) -> str:
    return "arith.index_cast" if type == INDEX else "arith.extsi"


def counted(c: Case, head: str, index: Value, tail: str = "") -> None:
    total = c.fresh(WORD)
    result = c.emit(WORD, f"{head} iter_args({total} = {c.argument(WORD)}) -> i64 {tail} {{")
    with c.region():
        c.line(f"{head.split('.')[0]}.yield {mixed_in(c, total, index)} : i64")
    c.give(result)


def affine_for(c: Case) -> None:
    index = c.fresh(INDEX)
    low, high = applied(c, ["-9", expression(c, 1)]), applied(c, ["12", f"{expression(c, 1)} + 9"])
    counted(c, f"affine.for {index} = max {low} to min {high} step {c.rng.randint(1, 4)}", index)


def scf_for(comparison: str, is_broken: bool, c: Case) -> None:
    type, step = Type(c.rng.choice(["i8", "i13", "i32", "i64", "index"])), c.rng.randint(1, 5)
    least = 0 if comparison else -(1 << type.width - 1)
    # Near either end, or across the middle, where the two comparisons differ.
    low = least + c.rng.choice([3, (1 << type.width - 1) - 9, (1 << type.width) - 30])
    if is_broken:
        c.fault, step = "undefined", 0 if comparison else c.rng.choice([0, -1])
    index, (start, end, stride) = c.fresh(type), (c.argument(type, n) for n in (low, low + c.rng.randint(-3, 20), step))
    counted(c, f"scf.for {comparison} {index} = {start} to {end} step {stride}", index, f": {type}")


def parallel(op: str, c: Case) -> None:
    view, row, column = dense(c, [4, 5], "index", is_static=True), c.fresh(INDEX), c.fresh(INDEX)
    lows, highs = ([c.index(c.rng.randint(low, low + 2)) for _ in range(2)] for low in (0, 2))
    steps = [c.rng.randint(1, 2) for _ in range(2)]
    if op == "scf.parallel":
        bounds = f"({listed(lows)}) to ({listed(highs)}) step ({listed([c.index(step) for step in steps])})"
    else:
        bounds = f"(max(symbol({lows[0]}), 1), symbol({lows[1]})) to (symbol({highs[0]}), min(symbol({highs[1]}), 3))"
        bounds += f" step ({listed(steps)})"
    c.line(f"{op} ({row}, {column}) = {bounds} {{")
    with c.region():
        c.line(f"memref.store {c.op('arith.subi', row, column)}, {view.name}[{row}, {column}] : {view.type}")


def affine_access(c: Case) -> None:
    view = dense(c, [4, 5], is_static=True)
    row, column = (f"symbol({c.index(c.rng.randint(-20, 20))})" for _ in range(2))
    cell = f"{view.name}[{row} mod 4, ({column} floordiv 3 + {row}) mod 5]"
    c.line(f"affine.prefetch {cell}, read, locality<3>, data : {view.type}")
    c.give(c.emit(Type(view.element), f"affine.load {cell} : {view.type}"))
    c.line(f"affine.store {c.argument(Type(view.element))}, {view.name}[{column} mod 4, 2] : {view.type}")


def conditional(op: str, c: Case) -> None:
    for _ in range(3):
        constraints = [f"{expression(c, 1)} {c.rng.choice(['>=', '>=', '<=', '=='])} 0" for _ in c.shape(1, 2)]
        condition = c.argument(BOOL) if op == "scf.if" else applied(c, constraints, "set")
        arms = [f"{{ {op.replace('.if', '.yield')} {c.argument(WORD)} : i64 }}" for _ in range(2)]
        c.give(c.emit(WORD, f"{op} {condition} -> i64 {' else '.join(arms)}"))


def index_switch(c: Case) -> None:
    labels = c.rng.sample(range(-3, 6), 3)
    arms = [f"{head} {{ scf.yield {c.argument(WORD)} : i64 }}" for head in [*(f"case {n}" for n in labels), "default"]]
    c.give(c.emit(WORD, f"scf.index_switch {c.index(c.rng.choice([*labels, 7]))} -> i64 {' '.join(arms)}"))


def scf_while(c: Case) -> None:
    before, after, limit = c.fresh(WORD), c.fresh(WORD), c.argument(WORD, c.rng.randint(-5, 999))
    result = c.emit(WORD, f"scf.while ({before} = {c.argument(WORD, c.rng.randint(1, 9))}) : (i64) -> i64 {{")
    with c.region(close="} do {"):
        doubled = c.op("arith.addi", before, before)
        c.line(f"scf.condition({c.compare('slt', before, limit)}) {doubled} : i64")
    with c.region():
        c.line(f"^body({after}: i64):")
        c.line(f"scf.yield {c.op('arith.addi', after, c.constant(WORD, 1))} : i64")
    c.give(result)


def branches(dialect: str, is_broken: bool, c: Case) -> None:
    """A switch into a loop. One of its arms must not be reached."""
    type = Type(c.rng.choice(["i8", "i32", "i64"]))
    *labels, banned = c.rng.sample(range(100), 3)
    flag, c.fault = c.argument(type, banned if is_broken else c.rng.choice([*labels, -1])), "undefined" * is_broken
    arms = [f"^loop({c.argument(WORD, c.rng.randint(1, 50))} : i64)" for _ in range(3)]
    cases = listed([f"{labels[0]}: {arms[0]}", f"{labels[1]}: {arms[1]}", f"{banned}: ^never"])
    count, result = c.fresh(WORD), c.emit(WORD, "scf.execute_region -> i64 {")
    with c.region():
        table = f"[default: {arms[2]}, {cases}]" if dialect == "cf" else f"{arms[2]} [{cases}]"
        c.line(f"{dialect}.switch {flag} : {type}, {table}")
        c.line("^never:")
        c.line("ub.unreachable" if dialect == "cf" else "llvm.unreachable")
        c.line(f"^loop({count}: i64):")
        c.line(f"{dialect}.cond_br {c.compare('slt', count, c.constant(WORD, 500))}, ^again, ^end")
        c.line("^again:")
        c.line(f"{dialect}.br ^loop({c.op('arith.muli', count, c.constant(WORD, 3))} : i64)")
        c.line("^end:")
        c.line(f"scf.yield {count} : i64")
    c.give(result)


def factorial(dialect: str, c: Case) -> None:
    call, visibility = f"{dialect}.call @{c.symbol}_factorial", "private" if dialect == "func" else "internal"
    c.declarations += f"""{dialect}.func {visibility} @{c.symbol}_factorial(%n: i64) -> i64 {{
  %one = llvm.mlir.constant(1 : i64) : i64
  %ends = llvm.icmp "sle" %n, %one : i64
  llvm.cond_br %ends, ^end, ^more
^end:
  {dialect}.return %one : i64
^more:
  %less = llvm.sub %n, %one : i64
  %rest = {call}(%less) : (i64) -> i64
  %all = llvm.mul %rest, %n : i64
  {dialect}.return %all : i64
}}
"""
    c.give(c.emit(WORD, f"{call}({c.argument(WORD, c.rng.randint(-1, 25))}) : (i64) -> i64"))


def control_variants() -> Iterator[Variant]:
    yield from (Variant(op, "", partial(affine_map, op)) for op in ("affine.apply", "affine.min", "affine.max"))
    yield from (Variant(op, "", partial(parallel, op)) for op in ("affine.parallel", "scf.parallel"))
    yield from (Variant(op, "", partial(conditional, op)) for op in ("affine.if", "scf.if"))
    yield from (Variant(f"{dialect}.call", "", partial(factorial, dialect)) for dialect in ("func", "llvm"))
    yield Variant("affine.for", "", affine_for)
    yield Variant("affine.load", "", affine_access)
    yield Variant("scf.index_switch", "", index_switch)
    yield Variant("scf.while", "", scf_while)
    for is_broken, state in ((False, ""), (True, "broken")):
        for operator in ("mod", "floordiv", "ceildiv"):
            yield Variant("affine.apply", f"{operator} {state}", partial(affine_division, operator, is_broken))
        for comparison in ("", "unsigned"):
            yield Variant("scf.for", f"{comparison} {state}", partial(scf_for, comparison, is_broken))
        for dialect in ("cf", "llvm"):
            yield Variant(f"{dialect}.switch", state, partial(branches, dialect, is_broken))
        for has_bound, bound in ((False, ""), (True, "bound")):
            yield Variant("affine.delinearize_index", f"{bound} {state}", partial(delinearize, has_bound, is_broken))
            for flag in ["disjoint"] + [""] * (not is_broken):
                build = partial(linearize, has_bound, flag, is_broken)
                yield Variant("affine.linearize_index", f"{bound} {flag} {state}", build)
