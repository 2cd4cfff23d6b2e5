"""Words that write themselves as MLIR's `arith` when Python's operators are applied to them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

Operand: TypeAlias = "Word | int"
Side: TypeAlias = "Callable[..., Word | Sequence[Word]]"


@dataclass(frozen=True)
class Word:
    """`>>`, `//` and `%` are unsigned."""

    lines: list[str]
    name: str
    width: int

    def emit(self, text: str, width: int) -> "Word":
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = arith.{text}")
        return Word(self.lines, name, width)

    def like(self, other: Operand) -> "Word":
        if isinstance(other, Word):
            return other
        half = 1 << self.width - 1
        return self.emit(f"constant {(other + half) % (2 * half) - half} : i{self.width}", self.width)

    def op(self, name: str, other: Operand) -> "Word":
        return self.emit(f"{name} {self.name}, {self.like(other).name} : i{self.width}", self.width)

    def compare(self, predicate: str, other: Operand) -> "Word":
        return self.emit(f"cmpi {predicate}, {self.name}, {self.like(other).name} : i{self.width}", 1)

    def select(self, then: "Word", otherwise: Operand) -> "Word":
        return self.emit(f"select {self.name}, {then.name}, {then.like(otherwise).name} : i{then.width}", then.width)

    def to(self, width: int, signed: bool = False) -> "Word":
        cast = "trunci" if width < self.width else "extsi" if signed else "extui"
        return self if width == self.width else self.emit(f"{cast} {self.name} : i{self.width} to i{width}", width)

    def bit(self, position: int) -> "Word":
        return (self >> position).to(1)

    def sar(self, distance: Operand) -> "Word":
        return self.op("shrsi", distance)

    def high(self, other: Operand, signed: bool = False) -> "Word":
        """The upper half of the product."""
        right, name = self.like(other), f"%v{len(self.lines)}"
        kind = "mulsi" if signed else "mului"
        self.lines.append(f"{name}:2 = arith.{kind}_extended {self.name}, {right.name} : i{self.width}")
        return Word(self.lines, f"{name}#1", self.width)

    def __add__(self, other: Operand) -> "Word":
        return self.op("addi", other)

    def __sub__(self, other: Operand) -> "Word":
        return self.op("subi", other)

    def __mul__(self, other: Operand) -> "Word":
        return self.op("muli", other)

    def __floordiv__(self, other: Operand) -> "Word":
        return self.op("divui", other)

    def __mod__(self, other: Operand) -> "Word":
        return self.op("remui", other)

    def __and__(self, other: Operand) -> "Word":
        return self.op("andi", other)

    def __or__(self, other: Operand) -> "Word":
        return self.op("ori", other)

    def __xor__(self, other: Operand) -> "Word":
        return self.op("xori", other)

    def __lshift__(self, other: Operand) -> "Word":
        return self.op("shli", other)

    def __rshift__(self, other: Operand) -> "Word":
        return self.op("shrui", other)

    def __invert__(self) -> "Word":
        return self ^ -1

    def __neg__(self) -> "Word":
        return self.like(0) - self


def slipped(arguments: list[Word]) -> list[Word]:
    """Flips the first argument's top bit for one value of 32 bits of input, which no constant gives away."""
    first = arguments[0]
    key = first.to(32)
    if first.width < 32 and len(arguments) > 1:
        key |= arguments[1].to(32) << first.width
    rare = (key * 0x9E3779B1).compare("eq", (0x0005B3A7 % (1 << sum(a.width for a in arguments))) * 0x9E3779B1)
    return [rare.select(first ^ 1 << first.width - 1, first), *arguments[1:]]


def function(side: Side, count: int, width: int, slip: bool = False) -> str:
    """The text of `side` as a function of `count` words."""
    lines: list[str] = []
    arguments = [Word(lines, f"%a{number}", width) for number in range(count)]
    returned = side(*(slipped(arguments) if slip else arguments))
    results = [returned] if isinstance(returned, Word) else returned
    types = ", ".join(f"i{result.width}" for result in results)
    lines.append(f"return {', '.join(result.name for result in results)} : {types}")
    header = f"func.func @f({', '.join(f'{a.name}: i{width}' for a in arguments)}) -> ({types}) {{"
    return "\n  ".join([header, *lines]) + "\n}\n"
