"""Two kernels with planted bugs, and a fuzzer that finds failing inputs without cgra-tv.

`python -m bench.planted DIR CASES` writes their files.
"""

import operator
import random
import struct
import sys
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

WIDTH = 16
MASK = (1 << WIDTH) - 1


def signed(word: int) -> int:
    return word - (word >> (WIDTH - 1) << WIDTH)


MEANINGS: dict[str, Callable[..., int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": operator.lshift,
    "shrui": operator.rshift,
    "shrsi": lambda a, b: signed(a) >> b,
    "minui": min,
    "maxui": max,
    "minsi": lambda a, b: min(a, b, key=signed),
    "maxsi": lambda a, b: max(a, b, key=signed),
    "select": lambda test, a, b: a if test else b,
    "eq": operator.eq,
    "ult": operator.lt,
    "ule": operator.le,
    "slt": lambda a, b: signed(a) < signed(b),
    "sle": lambda a, b: signed(a) <= signed(b),
}
COMPARISONS = ("eq", "ult", "ule", "slt", "sle")


@dataclass(frozen=True)
class Kernel:
    name: str
    inputs: Sequence[str]
    lines: Sequence[str]
    """Each is `value = operation operands`, then after a bar the wrong form, if it has one. The last is the result."""

    def bugs(self) -> list[str]:
        return [line.split()[0] for line in self.lines if "|" in line]

    def steps(self, bugs: Collection[str]) -> list[list[str]]:
        forms = (line.split(" = ") for line in self.lines)
        return [[value, *form.split("|")[-1 if value in bugs else 0].split()] for value, form in forms]

    def mlir(self, bugs: Collection[str]) -> str:
        steps = self.steps(bugs)
        numbers = sorted({int(word) for step in steps for word in step[2:] if word.isdigit()})
        body = [f"%c{number} = arith.constant {number}" for number in numbers]
        for value, operation, *operands in steps:
            spelt = f"cmpi {operation}," if operation in COMPARISONS else operation
            body.append(f"%{value} = arith.{spelt} " + ", ".join(f"%{'c' * o.isdigit()}{o}" for o in operands))
        text = "".join(f"  {line} : i{WIDTH}\n" for line in [*body, f"return %{steps[-1][0]}"])
        arguments = ", ".join(f"%{name}: i{WIDTH}" for name in self.inputs)
        return f"func.func @{self.name}({arguments}) -> i{WIDTH} {{\n{text}}}\n"

    def model(self, bugs: Collection[str]) -> Callable[[Sequence[int]], int]:
        steps = self.steps(bugs)

        def result(row: Sequence[int]) -> int:
            values = dict(zip(self.inputs, row, strict=True))
            for value, operation, *operands in steps:
                values[value] = MEANINGS[operation](*(int(o) if o.isdigit() else values[o] for o in operands)) & MASK
            return values[steps[-1][0]]

        return result

    def write(self, folder: Path) -> tuple[Path, Path]:
        before, after = folder / f"{self.name}.mlir", folder / f"{self.name}-bugs.mlir"
        before.write_text(self.mlir([]))
        after.write_text(self.mlir(self.bugs()))
        return before, after


# All the bugs reach one output. Some fail for most inputs, and so hide those that need one value in 65,536.
PIXEL = Kernel(
    "pixel",
    ("r", "g", "b", "gain"),
    (
        "bright = maxsi r g | maxui r g",
        "half = shrsi b 1 | shrui b 1",
        "mix = addi bright half",
        "is_key = eq g 4660 | eq g 4661",
        "keyed = select is_key b mix",
        "low = andi gain 255 | andi gain 127",
        "boost = addi keyed low",
        "is_dark = slt r 16 | sle r 16",
        "floor = select is_dark gain boost",
        "edge = subi r b | subi b r",
        "limit = minui edge 1000 | minui edge 1001",
        "sum = addi floor limit",
        "is_off = eq gain 0",
        "bypass = select is_off g sum | select is_off r sum",
        "out = xori bypass 1",
    ),
)

UNITS = ("add", "sub", "and", "or", "xor", "sll", "sra", "slt", "sltu", "min", "max", "mul")
ALU = Kernel(
    "alu",
    ("op", "a", "b"),
    (
        "amount = andi b 15",
        "add = addi a b | xori a b",
        "sub = subi a b | subi b a",
        "and = andi a b",
        "or = ori a b | addi a b",
        "xor = xori a b",
        "sll = shli a amount | shrui a amount",
        "sra = shrsi a amount | shrui a amount",
        "less = slt a b | ult a b",
        "slt = select less 1 0",
        "below = ult a b | ule a b",
        "sltu = select below 1 0",
        "min = minsi a b | maxsi a b",
        "max = maxui a b | maxsi a b",
        "mul = muli a b | muli a a",
        *(f"is_{unit} = eq op {code}" for code, unit in enumerate(UNITS)),
        *(f"r{code} = select is_{unit} {unit} {f'r{code - 1}' if code else 0}" for code, unit in enumerate(UNITS)),
    ),
)


def failing_cases(count: int, seed: int) -> list[tuple[list[int], str]]:
    """Inputs of the ALU, each with the one bug that it shows."""
    chance, right, wrong = random.Random(seed), ALU.model([]), ALU.model(ALU.bugs())
    alone = {bug: ALU.model([bug]) for bug in ALU.bugs()}
    cases: list[tuple[list[int], str]] = []
    while len(cases) < count:
        a = chance.getrandbits(WIDTH)
        row = [chance.randrange(len(UNITS)), a, a if chance.random() < 0.1 else chance.getrandbits(WIDTH)]
        if wrong(row) != (expected := right(row)):
            (bug,) = (bug for bug, model in alone.items() if model(row) != expected)
            cases.append((row, bug))
    return cases


def write_cases(path: Path, cases: Sequence[tuple[list[int], str]]) -> None:
    header = repr({"descr": "<u2", "fortran_order": False, "shape": (len(cases), len(ALU.inputs))}).ljust(117) + "\n"
    rows = b"".join(struct.pack(f"<{len(row)}H", *row) for row, _ in cases)
    path.write_bytes(b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header.encode() + rows)


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    folder.mkdir(parents=True, exist_ok=True)
    for kernel in (PIXEL, ALU):
        kernel.write(folder)
    write_cases(folder / "cases.npy", failing_cases(int(sys.argv[2]), 1))
