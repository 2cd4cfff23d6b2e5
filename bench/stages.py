"""Reads the stage files that `cgra-tv compile` prints: one generic operation to a line."""

import itertools
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from .session import BenchError

Point = tuple[int, ...]
OPERATION = re.compile(r'\s*(?:(%\w+)(?::\d+)? = )?"([\w.]+)"\((.*?)\)(?: \{(.*)\})? : \(.*?\) -> (\w*)')


@dataclass(frozen=True)
class Operation:
    result: str
    kind: str
    operands: list[str]
    attributes: dict[str, str]
    type: str

    def text(self, key: str) -> str:
        return self.attributes[key].strip('"')

    def number(self, key: str) -> int:
        return int(self.attributes[key])

    def numbers(self, key: str) -> list[int]:
        return [int(number) for number in re.findall(r"-?\d+", self.attributes[key].partition(":")[2])]

    def at(self, key: str, point: Point) -> Point:
        """Applies an affine map."""
        return affine(self.attributes[key])(point)

    def applies(self, point: Point) -> bool:
        """Whether `point` lies in one of the sets under `when`."""
        return "when" not in self.attributes or any(all(inside(point)) for inside in sets(self.attributes["when"]))


@cache
def affine(text: str) -> Callable[[Point], tuple[Any, ...]]:
    """Gives the results of an affine map, or the truth of each constraint of an affine set."""
    found = re.fullmatch(r"affine_(?:map|set)<\(.*?\) (?:->|:) \((.*)\)>", text)
    if not found or not re.fullmatch(r"(d\d+|floordiv|mod|[-+*(), \d]|[>=]=)*", found[1]):
        raise BenchError(f"cannot read {text}")
    # Python's `//` and `%` round as MLIR's do, and bind as tightly.
    body = re.sub(r"d(\d+)", r"d[\1]", found[1].replace("floordiv", "//").replace("mod", "%"))
    function: Callable[[Point], tuple[Any, ...]] = eval(f"lambda d: ({body}{',' * bool(body)})")
    return function


@cache
def sets(text: str) -> list[Callable[[Point], tuple[Any, ...]]]:
    return [affine(one) for one in re.findall(r"affine_set<.*?\)>", text)]


def points(extents: list[int]) -> Iterator[Point]:
    return itertools.product(*map(range, extents))


class Stage:
    def __init__(self, path: Path) -> None:
        self.operations = []
        for found in filter(None, map(OPERATION.match, path.read_text().splitlines())):
            result, kind, operands, attributes, result_type = found.groups("")
            pairs = re.findall(r"(\w+) = (.*?)(?=, \w+ = |$)", attributes)
            self.operations.append(Operation(result, kind, re.findall(r"%\w+", operands), dict(pairs), result_type))

    def all(self, kind: str) -> list[Operation]:
        return [operation for operation in self.operations if operation.kind == kind]

    def named(self, kind: str) -> dict[str, Operation]:
        return {operation.text("name"): operation for operation in self.all(kind)}
