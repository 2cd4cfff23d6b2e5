"""Random maps, loops, conditions and accesses of `affine`."""

from .programs_builder import INDEX, Builder, Type, Value, View, listed
from .programs_control import MAX_DEPTH, arms, body, carried, random_types

SYMBOL_BOUND = 6


def expression(b: Builder, depth: int = 2) -> str:
    """Its inputs are small, so it cannot overflow."""
    leaves = [f"d{i}" for i in range(len(b.dimensions))] + [f"s{i}" for i in range(len(b.symbols))]
    if depth == 0:
        return b.rng.choice([*leaves, *leaves, str(b.rng.randint(-5, 9))])
    left, kind = expression(b, depth - 1), b.rng.choice(["+", "+", "-", "*", "mod", "floordiv", "ceildiv"])
    if kind in "+-":
        return f"({left} {kind} {expression(b, b.rng.randrange(depth))})"
    return f"({left} {kind} {b.rng.choice([-3, -1, 2, 4, 6] if kind == '*' else [1, 2, 3, 4, 8])})"


def applied(b: Builder, results: list[str], kind: str = "map") -> str:
    """A map or a set of all dimensions and symbols, with its operands."""
    dimensions = [value for value, _ in b.dimensions]
    inputs = f"({listed([f'd{i}' for i in range(len(dimensions))])})"
    inputs += f"[{listed([f's{i}' for i in range(len(b.symbols))])}]"
    arrow = "->" if kind == "map" else ":"
    return f"affine_{kind}<{inputs} {arrow} ({listed(results)})>({listed(dimensions)})[{listed(b.symbols)}]"


def apply(b: Builder) -> None:
    name = b.rng.choice(["apply", "apply", "min", "max"])
    results = [expression(b, b.rng.randint(1, 3)) for _ in range(1 if name == "apply" else b.rng.randint(2, 3))]
    b.offer(b.emit(INDEX, f"affine.{name} {applied(b, results)}"))


def mixed_radix(b: Builder) -> None:
    outer, inner = b.rng.randint(1, 4), b.rng.randint(1, 5)
    if b.chance(0.5):
        text = f"affine.delinearize_index {b.below(outer * inner)} into ({outer}, {inner}) : index, index"
        b.offer(*b.emit_many([INDEX, INDEX], text))
    else:
        digits = f"{'disjoint ' * b.chance(0.5)}[{b.below(outer)}, {b.below(inner)}]"
        b.offer(b.emit(INDEX, f"affine.linearize_index {digits} by ({outer}, {inner}) : index"))


def branch(b: Builder) -> None:
    if b.depth < MAX_DEPTH:
        relations = [b.rng.choice([">=", ">=", "=="]) for _ in range(b.rng.randint(1, 2))]
        constraints = [f"{expression(b, b.rng.randint(1, 2))} {relation} 0" for relation in relations]
        arms(b, f"affine.if {applied(b, constraints, 'set')}", "affine.yield")


def loop(b: Builder) -> None:
    if b.depth >= MAX_DEPTH or len(b.dimensions) >= 2:
        return
    types, bound = [] if b.views and b.chance(0.7) else random_types(b), b.rng.choice([2, 3, 4, 4, 5, 6])
    low = f"max {applied(b, ['0', expression(b, 1)])}" if b.chance(0.1) else b.rng.choice([0, 0, 0, 1])
    high = f"min {applied(b, [str(bound), expression(b, 1)])}" if b.chance(0.15) else bound
    variable, (arguments, clause) = b.fresh(INDEX), carried(b, types)
    step = b.rng.choice([1, 1, 1, 1, 2, 3])
    results = b.emit_many(types, f"affine.for {variable} = {low} to {high} step {step}{clause} {{")
    with b.region(variable, *arguments):
        b.dimensions.append((variable, bound))
        if not types and len(b.dimensions) == 1 and b.depth < MAX_DEPTH and b.chance(0.5):
            loop(b)
        else:
            update(b)
            if types or b.chance(0.4):
                body(b, "affine.yield", types)
    b.offer(*results)


def subscript(b: Builder, size: int) -> str:
    if not b.dimensions or b.chance(0.1):
        return str(b.rng.randrange(size))
    variable, bound = b.rng.choice(b.dimensions)
    if bound > size or b.chance(0.1):
        return f"({variable} * {b.rng.randint(1, 3)} + {b.rng.choice(b.dimensions)[0]}) mod {size}"
    shift = b.rng.randint(0, min(size - bound, 2))
    return f"{bound - 1 + shift} - {variable}" if b.chance(0.1) else f"{variable} + {shift}"


def cell(b: Builder, view: View) -> str:
    return f"{view.name}[{listed([subscript(b, size) for size in view.shape])}] : {view.type}"


def loaded(b: Builder, view: View) -> Value:
    return b.emit(Type(view.element), f"affine.load {cell(b, view)}")


def load(b: Builder) -> None:
    if b.views:
        b.offer(loaded(b, b.rng.choice(b.views)))


def update(b: Builder) -> None:
    if b.views:
        view = b.rng.choice(b.views)
        value = b.pick(Type(view.element))
        for _ in range(b.rng.randint(0, 2)):
            source = b.rng.choice([other for other in b.views if other.element == view.element])
            name = b.rng.choice(["addf", "mulf"] if value.type.is_float else ["addi", "subi", "xori"])
            value = b.op(f"arith.{name}", loaded(b, source), value)
        b.line(f"affine.store {value}, {cell(b, view)}")


AFFINE_STATEMENTS = (apply, apply, mixed_radix, branch, loop, loop, loop, loop, load, update)
