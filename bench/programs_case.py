"""A function around one op, and a call of it on chosen operands."""

import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .programs import Program, finish
from .programs_builder import INDEX, Builder, Type, Value, listed, types_of

WIDTHS = ("i1", "i2", "i3", "i8", "i13", "i16", "i32", "i37", "i64", "i65", "i128")
FLOATS = ("bf16", "f16", "f32", "f64")
# A vector and a memref of these lie in memory alike.
STORED = ("i8", "i16", "i32", "i64", "index", "f32", "f64")


def signed(bits: int, width: int) -> int:
    return (bits + (1 << width - 1)) % (1 << width) - (1 << width - 1)


def dense_strides(sizes: Sequence[int]) -> list[int]:
    return [math.prod(sizes[axis + 1 :]) for axis in range(len(sizes))]


def memref_type(element: str, sizes: Sequence[object], layout: str = "") -> str:
    return f"memref<{'x'.join(map(str, [*sizes, element]))}{layout and ', '}{layout}>"


@dataclass(frozen=True)
class Buffer:
    """A dense argument, all of whose elements the caller sets, and returns afterwards."""

    name: str
    element: str
    sizes: tuple[int, ...]

    @property
    def type(self) -> str:
        return memref_type(self.element, self.sizes)

    def __str__(self) -> str:
        return self.name


class Case(Builder):
    """Operands are arguments, so that nothing is folded while the function is lowered."""

    def __init__(self, name: str, seed: int):
        super().__init__(random.Random(seed), (), (), risk=0)
        self.symbol = name
        self.arguments: list[tuple[Value, list[int]]] = []
        self.buffers: list[Buffer] = []
        self.results: list[Value] = []
        self.declarations = ""
        self.fault = ""
        self.has_room = False
        self.stand_ins: list[tuple[str, str]] = []

    def argument(self, type: Type, *patterns: int) -> Value:
        """Random, unless its lanes are given."""
        value = self.fresh(type)
        self.arguments.append((value, [*patterns] or [self.pattern(type) for _ in range(type.lanes or 1)]))
        return value

    def index(self, number: int) -> Value:
        return self.argument(INDEX, number)

    def static_or_dynamic(self, number: int) -> int | Value:
        return number if self.chance(0.5) else self.index(number)

    def buffer(self, element: str, sizes: Sequence[int]) -> Buffer:
        self.buffers.append(Buffer(self.name(), element, tuple(sizes)))
        return self.buffers[-1]

    def shape(self, least_rank: int = 1, most_rank: int = 3) -> list[int]:
        return [self.rng.randint(1, 4) for _ in range(self.rng.randint(least_rank, most_rank))]

    def scalar_or_vector(self, elements: Sequence[str], most_rank: int = 2) -> Type:
        element = self.rng.choice(elements)
        return Type(element) if self.chance(0.6) else Type.shaped(element, self.shape(1, most_rank))

    def give(self, *values: Value) -> None:
        """Returns them as scalars and flat vectors of at most 64 bits, which the driver can print."""
        for value in values:
            flat, type = value, Type(value.type.element, value.type.lanes)
            if value.type.axes is not None:
                flat = self.emit(type, f"vector.shape_cast {value} : {value.type} to {type}")
            if type.width <= 64:
                self.results.append(flat)
                continue
            for low in range(0, type.width, 64):
                part = self.op("arith.shrui", flat, self.constant(type, low))
                self.results.append(self.cast("arith.trunci", part, "i64"))

    def function(self, head: str) -> str:
        parameters = [f"{value}: {value.type}" for value, _ in self.arguments]
        parameters += [f"{buffer}: {buffer.type}" for buffer in self.buffers]
        return finish(self, head, parameters, self.results)

    def open(self) -> Program:
        """For any operands."""
        types = [value.type for value in self.results]
        return Program(self.symbol, types, self.function(f"@{self.symbol}"), self.declarations)

    def closed(self) -> Program:
        """For the chosen operands."""
        caller = Builder(self.rng, (), (), risk=0)
        operands = [str(caller.constant(value.type, *patterns)) for value, patterns in self.arguments]
        types = [str(value.type) for value, _ in self.arguments] + [buffer.type for buffer in self.buffers]
        zero, readings = caller.constant(INDEX, 0), list[tuple[Type, str]]()
        for buffer in self.buffers:
            contents, memory, view = Type(buffer.element, math.prod(buffer.sizes)), caller.name(), caller.name()
            flat = memref_type(buffer.element, [contents.lanes])
            first = caller.constant(contents, *(caller.pattern(contents) for _ in range(contents.lanes)))
            layout = f"offset: [0], sizes: {list(buffer.sizes)}, strides: {dense_strides(buffer.sizes)}"
            caller.line(f"{memory} = memref.alloca() : {flat}")
            caller.line(f"vector.store {first}, {memory}[{zero}] : {flat}, {contents}")
            caller.line(f"{view} = memref.reinterpret_cast {memory} to {layout} : {flat} to {buffer.type}")
            operands.append(view)
            readings.append((contents, f"vector.load {memory}[{zero}] : {flat}, {contents}"))
        call = f"func.call @{self.symbol}_body({listed(operands)}) : ({listed(types)}) -> ({types_of(self.results)})"
        results = caller.emit_many([value.type for value in self.results], call)
        results += [caller.emit(type, text) for type, text in readings]
        return Program(
            self.symbol,
            [value.type for value in results],
            finish(caller, f"@{self.symbol}", [], results),
            self.declarations + self.function(f"private @{self.symbol}_body"),
            self.fault,
            self.has_room,
            tuple(self.stand_ins),
        )


@dataclass(frozen=True)
class Variant:
    """One op with one choice of its attributes."""

    op: str
    label: str
    build: Callable[[Case], None]

    def case(self, seed: int) -> Case:
        words = "".join(letter if letter.isalnum() else " " for letter in f"{self.op} {self.label} {seed}").split()
        case = Case("_".join(words), seed)
        self.build(case)
        return case
