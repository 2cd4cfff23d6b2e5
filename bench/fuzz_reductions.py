"""Tests the matching of reordered reductions against mlir-runner, on seeded random pairs.

Each side of a pair reduces the same terms under a schedule of its own, and the later one may have a slip. mlir-runner
runs both at a small size. A pair without a slip must give the same there, and must be proved, also where its sizes are
dynamic. A pair that gives different results must not be proved.
"""

import argparse
import random
import shutil
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from .fuzz_runner import LOWERING
from .fuzz_tools import check, tool

INPUTS = 3
"""How many random inputs each pair runs on."""
AXES = "rjk"
"""Each `r` has a result, which is a reduction over `j` and `k`."""


@dataclass(frozen=True)
class Combiner:
    op: str
    kind: str
    element: str
    neutral: str
    values: tuple[int, ...] = tuple(range(-40, 40))
    """Floats are small integers, so that no grouping rounds."""

    @property
    def flags(self) -> str:
        return " fastmath<reassoc>" if self.op == "addf" else ""


COMBINERS = [
    Combiner("addi", "add", "i32", "0"),
    Combiner("muli", "mul", "i32", "1", (1, 3, 5, 7, -3)),
    Combiner("xori", "xor", "i32", "0"),
    Combiner("ori", "or", "i32", "0", (0,) * 40 + tuple(1 << bit for bit in range(20))),
    Combiner("andi", "and", "i32", "-1", (-1,) * 40 + tuple(~(1 << bit) for bit in range(20))),
    Combiner("maxsi", "maxsi", "i32", "-2147483648"),
    Combiner("minui", "minui", "i32", "-1"),
    Combiner("addf", "add", "f32", "-0.0"),
    Combiner("minimumf", "minimumf", "f32", "0x7F800000"),
    Combiner("maxnumf", "maxnumf", "f32", "0x7FC00000"),
]
SLIPS = ["late start", "early end", "overlap", "neutral", "subscript"]


class Writer:
    """Writes one side of a pair."""

    def __init__(self, rng: random.Random, pair: "Pair", slip: str) -> None:
        self.rng, self.pair, self.slip, self.element = rng, pair, slip, pair.combiner.element
        self.lines: list[str] = []
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text: str) -> str:
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def index(self, value: int) -> str:
        return self.emit(f"arith.constant {value} : index")

    def arith(self, op: str, a: str, b: str) -> str:
        return self.emit(f"arith.{op} {a}, {b} : index")

    def slips(self, kind: str) -> bool:
        """Once only."""
        if self.slip == kind:
            self.slip = ""
            return True
        return False

    def neutral(self, type: str) -> str:
        value = ("5.0" if self.element == "f32" else "5") if self.slips("neutral") else self.pair.combiner.neutral
        return self.emit(f"arith.constant {value if type == self.element else f'dense<{value}>'} : {type}")

    def combine(self, a: str, b: str, type: str) -> str:
        a, b = (a, b) if self.rng.random() < 0.5 else (b, a)
        return self.emit(f"arith.{self.pair.combiner.op} {a}, {b}{self.pair.combiner.flags} : {type}")

    def loop(self, bounds: tuple[str, str, int], first: str, type: str, body: Callable[[str, str], str]) -> str:
        """Without a `type`, it carries nothing."""
        step, index, carried, result = self.index(bounds[2]), self.name(), self.name(), self.name()
        head = f"scf.for {index} = {bounds[0]} to {bounds[1]} step {step}"
        self.lines.append(f"{result} = {head} iter_args({carried} = {first}) -> {type} {{" if type else head + " {")
        last = body(index, carried)
        self.lines.append(f"scf.yield {last} : {type} }}" if type else "}")
        return result

    def bounds(self, axis: str) -> tuple[str, str]:
        low, high = self.index(int(axis != "r" and self.slips("late start"))), f"%{axis}"
        return low, self.arith("subi", high, self.index(1)) if axis != "r" and self.slips("early end") else high

    def nest(self, axes: str, first: str, type: str, body: Callable[[dict[str, str], str], str]) -> str:
        """Visits each point of `axes` once: in any order of the loops, some of them tiled or reversed."""
        tiles = {axis: self.rng.choice([2, 3, 4]) for axis in axes if axis != "r" and self.rng.random() < 0.35}
        order = self.rng.sample([*axes, *tiles], len(axes) + len(tiles))

        def level(depth: int, at: dict[str, str], value: str) -> str:
            if depth == len(order):
                return body(at, value)
            axis = order[depth]
            if axis in at:
                end = self.arith("addi", at[axis], self.index(tiles[axis] + self.slips("overlap")))
                bounds = (at[axis], self.arith("minsi", end, f"%{axis}"), 1)
            else:
                bounds = (*self.bounds(axis), tiles.get(axis, 1))
            is_reversed = axis not in tiles and self.rng.random() < 0.25

            def inner(index: str, carried: str) -> str:
                if is_reversed:
                    index = self.arith("subi", self.arith("subi", f"%{axis}", self.index(1)), index)
                return level(depth + 1, at | {axis: index}, carried)

            return self.loop(bounds, value, type, inner)

        return level(0, {}, first)

    def term(self, at: dict[str, str], lanes: int = 0) -> str:
        type = f"vector<{lanes}x{self.element}>" if lanes else self.element
        at = at | {"j": self.index(0)} if self.slips("subscript") else at

        def load(name: str, axes: str) -> str:
            place = f"{name}[{', '.join(at[axis] for axis in axes)}]"
            if not lanes:
                return self.emit(f"memref.load {place} : {self.pair.memref(axes)}")
            padding = self.emit(f"ub.poison : {self.element}")
            return self.emit(f"vector.transfer_read {place}, {padding} : {self.pair.memref(axes)}, {type}")

        if not self.pair.is_weighted:
            return load("%a", AXES)
        return self.emit(
            f"arith.{'mulf' if self.element == 'f32' else 'muli'} {load('%a', AXES)}, {load('%w', 'jk')} : {type}"
        )

    def update(self, place: str, type: str, value: str) -> str:
        total = self.combine(self.emit(f"memref.load {place} : {type}"), value, self.element)
        self.lines.append(f"memref.store {total}, {place} : {type}")
        return ""

    def add_to_result(self, r: str, value: str) -> str:
        return self.update(f"%out[{r}]", self.pair.memref("r"), value)

    def in_memory(self) -> None:
        self.nest(AXES, "", "", lambda at, _: self.add_to_result(at["r"], self.term(at)))

    def carried(self) -> None:
        def row(at: dict[str, str], _: str) -> str:
            def step(inner: dict[str, str], value: str) -> str:
                return self.combine(value, self.term(at | inner), self.element)

            return self.add_to_result(at["r"], self.nest("jk", self.neutral(self.element), self.element, step))

        self.nest("r", "", "", row)

    def split(self) -> None:
        count = self.rng.choice([2, 3])
        type, parts = f"memref<?x{count}x{self.element}>", self.index(count)
        partial, start, every = (
            self.emit(f"memref.alloc(%r) : {type}"),
            self.neutral(self.element),
            (self.index(0), parts, 1),
        )

        def clear(r: str, part: str) -> str:
            self.lines.append(f"memref.store {start}, {partial}[{r}, {part}] : {type}")
            return ""

        def step(at: dict[str, str], _: str) -> str:
            return self.update(f"{partial}[{at['r']}, {self.arith('remui', at['k'], parts)}]", type, self.term(at))

        def gather(r: str, part: str) -> str:
            return self.add_to_result(r, self.emit(f"memref.load {partial}[{r}, {part}] : {type}"))

        self.nest("r", "", "", lambda at, _: self.loop(every, "", "", lambda part, _: clear(at["r"], part)))
        self.nest(AXES, "", "", step)
        self.nest("r", "", "", lambda at, _: self.loop(every, "", "", lambda part, _: gather(at["r"], part)))

    def vectorised(self) -> None:
        lanes, is_peeled, combiner = self.rng.choice([2, 4]), self.rng.random() < 0.5, self.pair.combiner
        type = f"vector<{lanes}x{self.element}>"
        low, high = self.bounds("k")
        whole = self.arith("subi", high, self.arith("remui", self.arith("subi", high, low), self.index(lanes)))

        def step(at: dict[str, str], value: str) -> str:
            total = self.combine(value, self.term(at, lanes), type)
            if is_peeled:
                return total
            mask = self.emit(f"vector.create_mask {self.arith('subi', high, at['k'])} : vector<{lanes}xi1>")
            return self.emit(f"arith.select {mask}, {total}, {value} : vector<{lanes}xi1>, {type}")

        def line(at: dict[str, str], value: str) -> str:
            bounds = (low, whole if is_peeled else high, lanes)
            return self.loop(bounds, value, type, lambda k, carried: step(at | {"k": k}, carried))

        def tail(at: dict[str, str]) -> str:
            return self.loop(
                (whole, high, 1), "", "", lambda k, _: self.add_to_result(at["r"], self.term(at | {"k": k}))
            )

        def row(at: dict[str, str], _: str) -> str:
            totals = self.nest("j", self.neutral(type), type, lambda inner, value: line(at | inner, value))
            start = self.emit(f"memref.load %out[{at['r']}] : {self.pair.memref('r')}")
            total = self.emit(
                f"vector.reduction <{combiner.kind}>, {totals}, {start}{combiner.flags} : {type} into {self.element}"
            )
            self.lines.append(f"memref.store {total}, %out[{at['r']}] : {self.pair.memref('r')}")
            return self.nest("j", "", "", lambda inner, _: tail(at | inner)) if is_peeled else ""

        self.nest("r", "", "", row)

    def function(self, name: str) -> str:
        result = self.pair.memref("r")
        for position, axis in enumerate(AXES):
            self.lines.append(f"%{axis} = memref.dim %a, {self.index(position)} : {self.pair.memref(AXES)}")
        self.lines.append(f"%out = memref.alloc({'%r' * ('?' in result)}) : {result}")
        self.lines.append(f"memref.copy %first, %out : {result} to {result}")
        self.rng.choice([self.in_memory, self.carried, self.split, self.vectorised])()
        # This makes a smaller %w undefined behaviour. A vector would be padded with poison instead.
        view = f"{self.pair.memref('jk')} to {self.pair.view()}"
        self.lines.append(f"%view = memref.subview %w[0, 0] [%j, %k] [1, 1] : {view}")
        arguments = f"%a: {self.pair.memref(AXES)}, %w: {self.pair.memref('jk')}, %first: {result}"
        return "\n".join(
            [f"func.func @{name}({arguments}) -> {result} {{", *self.lines, f"return %out : {result}", "}\n"]
        )


class Pair:
    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self.name, self.combiner = f"pair{seed}", COMBINERS[seed % len(COMBINERS)]
        self.sizes = {"r": 2, "j": rng.randint(2, 5), "k": rng.randint(5, 9)}
        self.dynamic = rng.choice(["", "k", "rjk"])
        self.is_weighted = self.combiner.kind == "add" and rng.random() < 0.6
        self.slip = rng.choice(SLIPS) if rng.random() < 0.4 else ""
        self.before, self.after = (Writer(rng, self, slip).function(self.name) for slip in ("", self.slip))

    def memref(self, axes: str, is_static: bool = False) -> str:
        sizes = ["?" if axis in self.dynamic and not is_static else str(self.sizes[axis]) for axis in axes]
        return f"memref<{'x'.join(sizes)}x{self.combiner.element}>"

    def view(self) -> str:
        return f"memref<?x?x{self.combiner.element}, strided<[{'?' if 'k' in self.dynamic else self.sizes['k']}, 1]>>"

    def nested(self, sizes: list[int]) -> str:
        if not sizes:
            return f"{self.rng.choice(self.combiner.values)}{'.0' * (self.combiner.element == 'f32')}"
        return f"[{', '.join(self.nested(sizes[1:]) for _ in range(sizes[0]))}]"

    def run(self) -> tuple[str, list[str]]:
        """Definitions, and lines that print the results of the earlier side and then of the later, for each input."""
        sides = {"before": self.before, "after": self.after}
        text = "".join(body.replace(f"@{self.name}(", f"@{self.name}{side}(") for side, body in sides.items())
        lines, shapes = [], (AXES, "jk", "r")
        for turn in range(INPUTS):
            for axes in shapes:
                name, type = f"{self.name}{axes}{turn}", self.memref(axes, is_static=True)
                data = self.nested([self.sizes[axis] for axis in axes])
                text += f'memref.global "private" constant @{name} : {type} = dense<{data}>\n'
                lines.append(f"%s{name} = memref.get_global @{name} : {type}")
                lines.append(f"%{name} = memref.cast %s{name} : {type} to {self.memref(axes)}")
            operands = ", ".join(f"%{self.name}{axes}{turn}" for axes in shapes)
            signature = f"({', '.join(map(self.memref, shapes))}) -> {self.memref('r')}"
            for side in sides:
                result = f"%{self.name}{side}{turn}"
                lines.append(f"{result} = func.call @{self.name}{side}({operands}) : {signature}")
                for r in range(self.sizes["r"]):
                    lines.append(f"{result}_{r} = affine.load {result}[{r}] : {self.memref('r')}")
                    lines.append(f"vector.print {result}_{r} : {self.combiner.element}")
        return text, lines


def differ(pairs: list[Pair]) -> list[bool]:
    runner = Path(shutil.which("mlir-runner") or "mlir-runner").resolve()
    library = runner.parent.parent / "lib" / "libmlir_c_runner_utils.so"
    runs = [pair.run() for pair in pairs]
    main = "\n".join(["func.func @main() {", *(line for _, lines in runs for line in lines), "return", "}"])
    lowered = tool("mlir-opt", *LOWERING.split(), text="".join(text for text, _ in runs) + main)
    printed = map(float, tool(runner, "--entry-point-result=void", f"--shared-libs={library}", text=lowered).split())

    def results(pair: Pair) -> list[float]:
        return [next(printed) for _ in range(pair.sizes["r"])]

    return [sum(results(pair) != results(pair) for _ in range(INPUTS)) > 0 for pair in pairs]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pairs and the report are left")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many pairs")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options = parser.parse_args()
    pairs = [Pair(seed) for seed in range(options.seed, options.seed + options.count)]
    before, after = "".join(pair.before for pair in pairs), "".join(pair.after for pair in pairs)
    outcomes, counts = check(before, after, options.folder, options.timeout), Counter[str]()
    for pair, differs in zip(pairs, differ(pairs), strict=True):
        outcome = outcomes[pair.name]
        is_proved = outcome.verdict == "proved"
        agrees = not (differs and is_proved) if pair.slip else is_proved and not differs
        if not agrees:
            runs = "differ" if differs else "agree"
            print(f"@{pair.name} with {pair.slip or 'no slip'}: the runs {runs}, and it is {outcome.kind()}")
        counts[outcome.verdict if agrees else "disagree"] += 1
    print(", ".join(f"{counts[key]} {key}" for key in ("proved", "refuted", "bounded", "unknown", "disagree")))
    return int(counts["disagree"] > 0)


if __name__ == "__main__":
    sys.exit(main())
