"""The operations of a stage's file, in a form that can be edited and printed back."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from random import Random

from ..stages import OPERATION, Operation
from .designs import Design, file_of
from .patch import Change, Kind, Patches


@dataclass(frozen=True)
class Op(Operation):
    """Its operands keep the number of their result, as in `%4#1`."""

    file: str
    line: int
    tail: str
    """The types and the location."""

    @property
    def values(self) -> dict[str, str]:
        """Its results, with their types."""
        if self.kind == "fabric.pe":
            return {f"{self.result}#0": "i16", f"{self.result}#1": "i1"}
        return {self.result: self.type} if self.result else {}

    def having(self, **attributes: object) -> "Op":
        return replace(self, attributes=self.attributes | {key: str(value) for key, value in attributes.items()})

    def reading(self, position: int, value: str) -> "Op":
        return replace(self, operands=[value if at == position else old for at, old in enumerate(self.operands)])

    def change(self) -> Change:
        result = f"{self.result}{':2' * (self.kind == 'fabric.pe')} = " if self.result else ""
        pairs = ", ".join(f"{key} = {value}" for key, value in self.attributes.items())
        attributes = f" {{{pairs}}}" if pairs else ""
        return Change(
            self.file, self.line, f'  {result}"{self.kind}"({", ".join(self.operands)}){attributes}{self.tail}'
        )


class Netlist:
    def __init__(self, design: Design, stage: str) -> None:
        self.design = design
        self.ops = []
        for number, line in enumerate(design.lines(file_of(stage))):
            if found := OPERATION.match(line):
                result, kind, operands, attributes, result_type = found.groups("")
                pairs = dict(re.findall(r"(\w+) = (.*?)(?=, \w+ = |$)", attributes))
                tail = line[found.end(4 if attributes else 3) + 1 :]
                values = re.findall(r"%[\w#]+", operands)
                self.ops.append(Op(result, kind, values, pairs, result_type, file_of(stage), number, tail))
        self.types = {value: type for op in self.ops for value, type in op.values.items()}
        self.makers = {value: op for op in self.ops for value in op.values}

    def all(self, *kinds: str) -> list[Op]:
        return [op for op in self.ops if op.kind in kinds]

    def named(self, kind: str) -> dict[str, Op]:
        return {op.text("name"): op for op in self.all(kind)}

    def uses(self, value: str) -> list[tuple[Op, int]]:
        return [(op, at) for op in self.ops for at, operand in enumerate(op.operands) if operand == value]

    def delayed(self, op: Op, position: int, cycles: int) -> Change:
        """Puts new registers before an operand."""
        value = op.operands[position]
        type, lines = self.types[value], []
        for number in range(cycles):
            lines.append(f'  %late{number} = "fabric.register"({value}) : ({type}) -> {type}')
            value = f"%late{number}"
        return Change(op.file, op.line, "\n".join([*lines, op.reading(position, value).change().text]))


@cache
def netlist(design: Design, stage: str) -> Netlist:
    return Netlist(design, stage)


def mistake(name: str, stage: str, find: Callable[[Netlist], Patches]) -> Kind:
    return Kind(name, stage, lambda design, _: find(netlist(design, stage)))


def random_edit(name: str, stage: str, find: Callable[[Netlist, Random], Patches]) -> Kind:
    return Kind(name, stage, lambda design, random: find(netlist(design, stage), random))


def array(numbers: Iterable[int]) -> str:
    return f"array<i64: {', '.join(map(str, numbers))}>"


def linear_map(first: int, strides: Sequence[int]) -> str:
    loops = [f"d{loop}" for loop in range(len(strides))]
    terms = [f"{loop} * {stride}" for loop, stride in zip(loops, strides, strict=True)]
    return f"affine_map<({', '.join(loops)}) -> ({' + '.join([*terms, str(first)])})>"
