"""Types, constants and scopes for the text of a random MLIR function."""

import math
import random
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

FLOAT_WIDTHS = {"bf16": 16, "f16": 16, "f32": 32, "f64": 64}
PROGRAM_FLOATS = ("bf16", "f32", "f64")
INTEGERS = ("i1", "i3", "i8", "i8", "i16", "i32", "i32", "i37", "i64", "index")
NOTABLE_FLOATS = (0.0, -0.0, 1.0, -1.0, 0.5, 2.0, 2.5, -3.5, 1e-40, 3e38, float("inf"), -float("inf"), float("nan"))


@dataclass(frozen=True)
class Type:
    element: str
    lanes: int = 0
    """A scalar has none."""
    axes: tuple[int, ...] | None = None
    """Of a vector that has not just one."""

    @staticmethod
    def shaped(element: str, shape: Sequence[int]) -> "Type":
        return Type(element, math.prod(shape), None if len(shape) == 1 else tuple(shape))

    @property
    def shape(self) -> tuple[int, ...]:
        return (self.lanes,) if self.axes is None else self.axes

    def __str__(self) -> str:
        return f"vector<{'x'.join(map(str, [*self.shape, self.element]))}>" if self.lanes else self.element

    @property
    def is_float(self) -> bool:
        return self.element in FLOAT_WIDTHS

    @property
    def width(self) -> int:
        return 64 if self.element == "index" else FLOAT_WIDTHS.get(self.element) or int(self.element[1:])

    def of(self, element: str) -> "Type":
        return replace(self, element=element)

    def literal(self, patterns: Sequence[int]) -> str:
        """The attribute whose lanes have these bits. One pattern fills all lanes."""
        size = 1 << self.width
        signed = [(bits + size // 2) % size - size // 2 for bits in patterns]
        words = [f"0x{number % size:X}" if self.is_float else str(number) for number in signed]
        if not self.lanes:
            return f"{words[0]} : {self}"
        for extent in reversed(self.shape if len(words) > 1 else ()):
            words = [f"[{listed(words[start : start + extent])}]" for start in range(0, len(words), extent)]
        return f"dense<{words[0]}> : {self}"

    def encode(self, number: float) -> int:
        """The bits of a float. A bf16 is rounded towards zero."""
        if self.element == "f16":
            return int.from_bytes(struct.pack(">e", math.copysign(math.inf, number) if abs(number) > 65504 else number))
        packed = struct.pack(">d" if self.width == 64 else ">f", number)
        return int.from_bytes(packed[: self.width // 8])


BOOL, INDEX = Type("i1"), Type("index")


@dataclass(frozen=True)
class Value:
    name: str
    type: Type

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class View:
    """A memref whose cells are all initialised."""

    name: str
    element: str
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None
    offset: int | None = 0
    """`None` if it is dynamic."""

    @property
    def type(self) -> str:
        offset = "?" if self.offset is None else self.offset
        layout = "" if self.strides is None else f", strided<{list(self.strides)}, offset: {offset}>"
        return f"memref<{'x'.join(map(str, self.shape))}x{self.element}{layout}>"


def listed(items: Sequence[object]) -> str:
    return ", ".join(map(str, items))


def types_of(values: Sequence[Value]) -> str:
    return listed([value.type for value in values])


Statement = Callable[["Builder"], object]


class Builder:
    """`risk` is the chance that an op goes without the guard that keeps it from poison and undefined behaviour."""

    def __init__(self, rng: random.Random, statements: Sequence[Statement], elements: Sequence[str], risk: float):
        self.rng, self.statements, self.elements, self.risk = rng, statements, elements, risk
        self.lanes = [0]
        self.lines: list[str] = []
        self.values: list[Value] = []
        self.used: set[Value] = set()
        self.views: list[View] = []
        # The variables of the enclosing affine loops, each with a bound that it stays below. None is negative.
        self.dimensions: list[tuple[Value, int]] = []
        self.symbols: list[Value] = []
        self.callees: list[tuple[str, list[Type], list[Type]]] = []
        self.depth = 0
        self.count = 0

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def is_guarded(self) -> bool:
        return not self.chance(self.risk)

    def line(self, text: str) -> None:
        self.lines.append("  " * (self.depth + 1) + text)

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def fresh(self, type: Type) -> Value:
        return Value(self.name(), type)

    def emit(self, type: Type, text: str) -> Value:
        value = self.fresh(type)
        self.line(f"{value} = {text}")
        return value

    def emit_many(self, types: Sequence[Type], text: str) -> list[Value]:
        values = [self.fresh(type) for type in types]
        self.line(f"{listed(values)} = {text}" if values else text)
        return values

    def offer(self, *values: Value) -> None:
        """Lets later statements use these."""
        self.values += values

    def op(self, name: str, *operands: Value, flags: str = "") -> Value:
        """An op whose operands and result have one type."""
        return self.emit(operands[0].type, f"{name} {listed(operands)}{flags} : {operands[0].type}")

    def cast(self, name: str, value: Value, element: str, flags: str = "") -> Value:
        target = value.type.of(element)
        return self.emit(target, f"{name} {value}{flags} : {value.type} to {target}")

    def compare(self, predicate: str, a: Value, b: Value) -> Value:
        name = "cmpf" if a.type.is_float else "cmpi"
        return self.emit(a.type.of("i1"), f"arith.{name} {predicate}, {a}, {b} : {a.type}")

    def select(self, condition: Value, a: Value, b: Value) -> Value:
        types = f"{condition.type}, {a.type}" if condition.type.lanes else a.type
        return self.emit(a.type, f"arith.select {condition}, {a}, {b} : {types}")

    def constant(self, type: Type, *patterns: int) -> Value:
        return self.emit(type, f"arith.constant {type.literal(patterns)}")

    def pattern(self, type: Type) -> int:
        rng, top = self.rng, 1 << (type.width - 1)
        if type.is_float:
            return type.encode(rng.choice(NOTABLE_FLOATS) if self.chance(0.4) else rng.uniform(-200, 200))
        power = 1 << rng.randrange(type.width)
        edge = rng.choice([0, 1, -1, top, top - 1, top + 1, power, power - 1, -power])
        return rng.choice([edge, edge, rng.randint(-9, 9), rng.randint(0, 9), rng.getrandbits(type.width)])

    def random_constant(self, type: Type) -> Value:
        count = type.lanes if type.lanes and self.chance(0.7) else 1
        return self.constant(type, *(self.pattern(type) for _ in range(count)))

    def random_type(self, floats: bool | None = None) -> Type:
        elements = [element for element in self.elements if floats in (None, element in FLOAT_WIDTHS)]
        return Type(self.rng.choice(elements or ["f32" if floats else "i32"]), self.rng.choice(self.lanes))

    def pick(self, type: Type) -> Value:
        """A value in scope, by preference a recent one, or a constant."""
        candidates = [value for value in self.values if value.type == type]
        if not candidates or self.chance(0.2):
            return self.random_constant(type)
        value = candidates[-1] if self.chance(0.45) else self.rng.choice(candidates)
        self.used.add(value)
        return value

    def below(self, bound: int) -> Value:
        # The remainder of all 64 bits would take most of a solver's time.
        small = self.op("arith.andi", self.pick(INDEX), self.constant(INDEX, 31))
        return self.op("arith.remui", small, self.constant(INDEX, bound))

    def block(self, length: int) -> None:
        for _ in range(length):
            self.rng.choice(self.statements)(self)

    @contextmanager
    def region(self, *arguments: Value, close: str = "}") -> Iterator[None]:
        outer = self.values, self.views, self.dimensions
        self.values, self.views, self.dimensions = [*self.values, *arguments], [*self.views], [*self.dimensions]
        self.depth += 1
        yield
        self.depth -= 1
        self.values, self.views, self.dimensions = outer
        self.line(close)
