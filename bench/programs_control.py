"""Random branches, loops and calls of `scf` and `func`. Every loop is short."""

from collections.abc import Sequence

from .programs_arith import condition, resized
from .programs_builder import INDEX, Builder, Type, Value, listed, types_of

MAX_DEPTH = 3


def random_types(b: Builder, least: int = 1) -> list[Type]:
    return [b.random_type() for _ in range(b.rng.randint(least, 2))]


def body(b: Builder, terminator: str, types: Sequence[Type], *first: Value) -> None:
    b.block(b.rng.randint(0 if types else 1, 3))
    values = [*first, *(b.pick(type) for type in types)]
    b.line(f"{terminator} {listed(values)} : {types_of(values)}" if values else terminator)


def carried(b: Builder, types: Sequence[Type]) -> tuple[list[Value], str]:
    """The arguments that a loop carries, and the clause that declares them."""
    arguments = [b.fresh(type) for type in types]
    pairs = [f"{argument} = {b.pick(argument.type)}" for argument in arguments]
    return arguments, f" iter_args({listed(pairs)}) -> ({listed(types)})" if types else ""


def arms(b: Builder, head: str, terminator: str) -> None:
    types = random_types(b, 0 if b.views else 1)
    results = b.emit_many(types, f"{head} -> ({listed(types)}) {{" if types else f"{head} {{")
    for close in ("} else {", "}") if types or b.chance(0.5) else ("}",):
        with b.region(close=close):
            body(b, terminator, types)
    b.offer(*results)


def branch(b: Builder) -> None:
    if b.depth < MAX_DEPTH:
        arms(b, f"scf.if {condition(b)}", "scf.yield")


def switch(b: Builder) -> None:
    if b.depth < MAX_DEPTH:
        types, cases = random_types(b), b.rng.sample(range(4), 2)
        results = b.emit_many(types, f"scf.index_switch {b.below(5)} -> {listed(types)} case {cases[0]} {{")
        for close in (f"}} case {cases[1]} {{", "} default {", "}"):
            with b.region(close=close):
                body(b, "scf.yield", types)
        b.offer(*results)


def counted(b: Builder) -> None:
    if b.depth >= MAX_DEPTH - 1:
        return
    type, types = b.rng.choice([INDEX, INDEX, Type("i32"), Type("i8")]), random_types(b, 0 if b.views else 1)
    is_unsigned = b.chance(0.15)
    start = b.rng.randint(0 if is_unsigned else -3, 3)
    if is_unsigned and type.width == 8:
        start += b.rng.choice([0, 124, 200])
    low, step = b.constant(type, start), b.constant(type, b.rng.choice([1, 1, 2, 3]))
    if b.chance(0.3):
        high = b.op("arith.addi", low, resized(b, b.below(6), type.element, signed=False))
    else:
        high = b.constant(type, max(start + b.rng.randint(-1, 7), 0))
    variable, (arguments, clause) = b.fresh(type), carried(b, types)
    head = f"scf.for {'unsigned ' * is_unsigned}{variable} = {low} to {high} step {step}{clause} : {type} {{"
    results = b.emit_many(types, head)
    with b.region(variable, *arguments):
        body(b, "scf.yield", types)
    b.offer(*results)


def repeated(b: Builder) -> None:
    if b.depth >= MAX_DEPTH - 1:
        return
    counter = b.rng.choice([INDEX, Type("i32")])
    inward, outward = [counter, *random_types(b)], [counter, *random_types(b)]
    limit, step = b.constant(counter, b.rng.randint(0, 5)), b.constant(counter, b.rng.randint(1, 2))
    before, after = [b.fresh(type) for type in inward], [b.fresh(type) for type in outward]
    initial = [b.constant(counter, 0), *(b.pick(type) for type in inward[1:])]
    pairs = [f"{argument} = {value}" for argument, value in zip(before, initial, strict=True)]
    results = b.emit_many(outward, f"scf.while ({listed(pairs)}) : ({listed(inward)}) -> ({listed(outward)}) {{")
    with b.region(*before, close="} do {"):
        goes_on = b.compare(b.rng.choice(["slt", "ult", "sle"]), before[0], limit)
        goes_on = b.op("arith.andi", goes_on, condition(b)) if b.chance(0.3) else goes_on
        b.offer(goes_on)
        body(b, f"scf.condition({goes_on})", outward[1:], before[0])
    with b.region(*after):
        b.line(f"^bb0({listed([f'{value}: {value.type}' for value in after])}):")
        body(b, "scf.yield", inward[1:], b.op("arith.addi", after[0], step))
    b.offer(*results)


def call(b: Builder) -> None:
    if b.callees:
        name, inputs, outputs = b.rng.choice(b.callees)
        operands = listed([b.pick(type) for type in inputs])
        b.offer(*b.emit_many(outputs, f"func.call @{name}({operands}) : ({listed(inputs)}) -> ({listed(outputs)})"))


CONTROL_STATEMENTS = (branch, branch, switch, counted, counted, counted, repeated, call)
