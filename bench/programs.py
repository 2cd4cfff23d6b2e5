"""Seeded random programs of MLIR's upstream dialects."""

import random
from dataclasses import dataclass

from .programs_affine import AFFINE_STATEMENTS, SYMBOL_BOUND, loop
from .programs_arith import FLOAT_STATEMENTS, INTEGER_STATEMENTS, comparison, selection, total
from .programs_builder import INDEX, INTEGERS, PROGRAM_FLOATS, Builder, Statement, Type, Value, listed, types_of
from .programs_control import CONTROL_STATEMENTS
from .programs_memref import MEMREF_STATEMENTS, allocate, checksum, random_buffer
from .programs_vector import LANES, VECTOR_STATEMENTS, access


@dataclass(frozen=True)
class Theme:
    statements: tuple[Statement, ...]
    length: int
    has_floats: bool = False
    has_memory: bool = False
    has_vectors: bool = False


PLAIN = (total, total, total, comparison, selection)
THEMES = {
    "integer": Theme(INTEGER_STATEMENTS, 8),
    "float": Theme((*FLOAT_STATEMENTS, comparison, selection), 6, has_floats=True),
    "control": Theme((*CONTROL_STATEMENTS, *INTEGER_STATEMENTS, *PLAIN), 5),
    "affine": Theme((*AFFINE_STATEMENTS, loop, loop, total, allocate), 4, has_memory=True),
    "memref": Theme((*MEMREF_STATEMENTS, *MEMREF_STATEMENTS, *CONTROL_STATEMENTS[:4], total), 8, has_memory=True),
    "vector": Theme((*VECTOR_STATEMENTS, *VECTOR_STATEMENTS, *INTEGER_STATEMENTS), 8, False, True, True),
    "mixed": Theme(
        (
            *(*INTEGER_STATEMENTS, *FLOAT_STATEMENTS, *CONTROL_STATEMENTS),
            *(*AFFINE_STATEMENTS, *MEMREF_STATEMENTS, *VECTOR_STATEMENTS, access),
        ),
        8,
        has_floats=True,
        has_memory=True,
        has_vectors=True,
    ),
}


@dataclass(frozen=True)
class Program:
    name: str
    results: list[Type]
    function: str
    callees: str
    fault: str = ""
    """`poison` or `undefined`, if by its ops' definitions that is what it gives."""
    has_room: bool = False
    """Whether the definitions allow other results than mlir-runner's, or ours are not computed."""
    stand_ins: tuple[tuple[str, str], ...] = ()
    """Each op that upstream cannot lower rightly, with one of the same definition that it can."""
    has_open_floats: bool = False
    """Whether nothing keeps a NaN, or two zeros, from an op that may choose its result for them."""

    @property
    def text(self) -> str:
        return self.callees + self.function

    @property
    def runnable(self) -> str:
        text = self.text
        for op, stand_in in self.stand_ins:
            text = text.replace(op, stand_in)
        return text


def finish(b: Builder, head: str, arguments: list[str], results: list[Value]) -> str:
    b.line(f"return {listed(results)} : {types_of(results)}" if results else "return")
    return "\n".join([f"func.func {head}({listed(arguments)}) -> ({types_of(results)}) {{", *b.lines, "}\n"])


def declare(b: Builder, types: list[Type]) -> list[str]:
    values = [b.fresh(type) for type in types]
    b.offer(*values)
    b.used.update(values)
    return [f"{value}: {value.type}" for value in values]


def add_callee(caller: Builder, name: str) -> str:
    b = Builder(caller.rng, INTEGER_STATEMENTS, caller.elements, caller.risk)
    inputs = [caller.random_type(), b.random_type()]
    arguments = declare(b, inputs)
    b.block(3)
    results = [b.pick(type) for type in inputs]
    caller.callees.append((name, inputs, inputs))
    return finish(b, f"private @{name}", arguments, results)


def generate(seed: int, theme_name: str, is_closed: bool) -> Program:
    """A closed program has no arguments and is free of poison and undefined behaviour. An open one need not be."""
    rng, theme, name = random.Random(f"{theme_name} {seed}"), THEMES[theme_name], f"{theme_name}_{seed}"
    elements = rng.sample(INTEGERS, 2) + (rng.choices(PROGRAM_FLOATS, k=2) if theme.has_floats else [])
    b = Builder(rng, theme.statements, elements, risk=0 if is_closed else 0.8)
    b.lanes = [0, *LANES] if theme.has_vectors else [0]
    callees = add_callee(b, f"{name}_callee") if theme_name in ("control", "mixed") else ""
    inputs = [INDEX, *(Type(element, lanes) for element in elements for lanes in [0, rng.choice(b.lanes)])]
    arguments = declare(b, inputs)
    if theme_name in ("affine", "mixed"):
        b.symbols = [b.below(SYMBOL_BOUND) for _ in range(2)]
    for _ in range(2 if theme.has_memory else 0):
        if is_closed:
            allocate(b)
        else:
            b.views.append(random_buffer(b))
            arguments.append(f"{b.views[-1].name}: {b.views[-1].type}")
    b.block(theme.length * (2 if is_closed else 1))
    results = [value for value in b.values if value not in b.used]
    if not is_closed:
        return Program(name, [value.type for value in results], finish(b, f"@{name}", arguments, results), callees)
    results += [checksum(b, view) for view in b.views if view.strides is None]
    results = results or [b.values[-1]]
    callees += finish(b, f"private @{name}_body", arguments, results)
    # Behind a call, the constants are not folded while the program is lowered.
    outer, types = Builder(rng, (), elements, risk=0), [value.type for value in results]
    operands = listed([outer.random_constant(type) for type in inputs])
    results = outer.emit_many(types, f"func.call @{name}_body({operands}) : ({listed(inputs)}) -> ({listed(types)})")
    return Program(name, types, finish(outer, f"@{name}", [], results), callees, has_open_floats=theme.has_floats)
