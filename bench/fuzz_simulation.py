"""Tests the simulation checker on random loops that data steers, with mlir-runner as the judge.

Each program goes through a random pipeline, and also gets one random slip before it does. Both results are run on
inputs with short and long loops, and with one buffer passed twice. A pair that prints something else on any of them
must not be proved, and a pair without a slip must be.
"""

import argparse
import random
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from .fuzz_runner import LOWERING
from .fuzz_tools import check, tool

BUFFER = "memref<16xi32>"
SIGNATURE = f"({BUFFER}, {BUFFER}, i32, i32) -> i32"
CONSTANTS = (0, 1, 2, 3, 15, 40, 63)
PIPELINES = (
    "--canonicalize --cse",
    "--loop-invariant-code-motion --mem2reg --sccp",
    "--convert-scf-to-cf --mem2reg --canonicalize",
    "--scf-for-to-while --cse",
    "--convert-scf-to-cf --lift-cf-to-scf",
    "--test-wrap-scf-while-loop-in-zero-trip-check",
)
# None changes a counter's step or a mask, so each program still ends and stays in its buffers.
SLIPS = (
    (r"arith\.xori", "arith.ori"),
    (r"arith\.subi", "arith.addi"),
    (r"arith\.maxsi", "arith.maxui"),
    (r"cmpi slt", "cmpi sle"),
    (r"cmpi ne", "cmpi ugt"),
    (r"%k40\b(?! =)", "%k63"),
    (r"%a\[", "%b["),
    (r"memref\.store [^\n]*", ""),
)
RUNS = 8


class Generator:
    def __init__(self, seed: int) -> None:
        self.random = random.Random(seed)
        self.lines = list[str]()
        self.count = 0

    def name(self) -> str:
        self.count += 1
        return f"%v{self.count}"

    def emit(self, text: str) -> str:
        name = self.name()
        self.lines.append(f"{name} = {text}")
        return name

    def operand(self, values: list[str]) -> str:
        is_constant = self.random.random() < 0.2
        return f"%k{self.random.choice(CONSTANTS)}" if is_constant else self.random.choice(values[-6:])

    def place(self, values: list[str]) -> str:
        if self.random.random() < 0.25:
            return "%cell[] : memref<i32>"
        low = self.emit(f"arith.andi {self.operand(values)}, %k15 : i32")
        index = self.emit(f"arith.index_cast {low} : i32 to index")
        return f"{self.random.choice(('%a', '%b'))}[{index}] : {BUFFER}"

    def test(self, values: list[str]) -> str:
        predicate = self.random.choice(("slt", "ne", "ne"))
        return self.emit(f"arith.cmpi {predicate}, {values[-1]}, {self.operand(values[:-1])} : i32")

    def block(self, values: list[str], depth: int) -> str:
        """Gives a value that depends on each statement."""
        values, total = [*values], values[-1]
        for _ in range(self.random.randint(2, 3)):
            values.append(self.statement(values, depth))
            total = self.emit(f"arith.{self.random.choice(('xori', 'subi'))} {total}, {values[-1]} : i32")
        return total

    def statement(self, values: list[str], depth: int) -> str:
        kind = self.random.randrange(6 if depth < 2 else 3)
        if kind == 0:
            op = self.random.choice(("muli", "subi", "maxsi", "xori"))
            return self.emit(f"arith.{op} {values[-1]}, {self.operand(values)} : i32")
        if kind == 1:
            return self.emit(f"memref.load {self.place(values)}")
        if kind == 2:
            self.lines.append(f"memref.store {values[-1]}, {self.place(values)}")
            return self.operand(values)
        if kind == 3:
            result = self.emit(f"scf.if {self.test(values)} -> i32 {{")
            self.lines.append(f"scf.yield {self.block(values, depth + 1)} : i32")
            self.lines.append(f"}} else {{ scf.yield {self.operand(values)} : i32 }}")
            return result
        return self.loop(values, depth, has_early_exit=kind == 4)

    def loop(self, values: list[str], depth: int, has_early_exit: bool) -> str:
        bound = self.emit(f"arith.andi {self.operand(values)}, %k63 : i32")
        index, carried, result = self.name(), self.name(), self.name()
        inner = [*values, index, carried]
        if not has_early_exit:
            header = f"scf.for {index} = %k0 to {bound} step %k1 iter_args({carried} = {values[-1]}) -> i32 : i32 {{"
            self.lines.append(f"{result} = {header}")
            self.lines.append(f"scf.yield {self.block(inner, depth + 1)} : i32 }}")
            return result
        header = f"scf.while ({index} = %k0, {carried} = {values[-1]}) : (i32, i32) -> (i32, i32) {{"
        self.lines.append(f"{result}:2 = {header}")
        is_inside = self.emit(f"arith.cmpi slt, {index}, {bound} : i32")
        loaded = self.emit(f"memref.load {self.place(inner)}")
        goes_on = self.emit(f"arith.andi {is_inside}, {self.test([*inner, loaded])} : i1")
        self.lines.append(f"scf.condition({goes_on}) {index}, {carried} : i32, i32")
        self.lines.append(f"}} do {{ ^bb0({index}: i32, {carried}: i32):")
        total = self.block(inner, depth + 1)
        self.lines.append(f"scf.yield {self.emit(f'arith.addi {index}, %k1 : i32')}, {total} : i32, i32 }}")
        return f"{result}#1"

    def function(self) -> str:
        self.lines = [f"func.func @f(%a: {BUFFER}, %b: {BUFFER}, %m: i32, %n: i32) -> i32 {{"]
        self.lines += [f"%k{number} = arith.constant {number} : i32" for number in CONSTANTS]
        self.lines += ["%cell = memref.alloca() : memref<i32>", "memref.store %m, %cell[] : memref<i32>"]
        first = self.loop(["%m", "%n"], 0, has_early_exit=True)
        self.lines.append(f"return {self.block(['%m', '%n', first], 1)} : i32 }}\n")
        return "\n".join(self.lines)


def slipped(text: str, rng: random.Random) -> str:
    found, replacement = rng.choice([(found, new) for old, new in SLIPS for found in re.finditer(old, text)])
    # Reading the cell before its first store would give poison.
    if found.group().startswith("memref.store %m, %cell"):
        return slipped(text, rng)
    return text[: found.start()] + replacement + text[found.end() :]


def driver(rng: random.Random) -> str:
    lines, tables = ["func.func @main() {", "%zero = arith.constant 0 : index"], []
    for run in range(RUNS):
        limit = rng.choice((4, 64, 1 << 31))
        for name in "ab":
            words = [rng.randrange(-limit, limit) for _ in range(16)]
            tables.append(f'memref.global "private" @{name}{run} : {BUFFER} = dense<{words}>')
            lines.append(f"%{name}{run} = memref.get_global @{name}{run} : {BUFFER}")
        lines += [f"%{name}{run} = arith.constant {rng.randrange(-limit, limit)} : i32" for name in "mn"]
        second = f"%{'a' if run % 4 == 3 else 'b'}{run}"
        lines.append(f"%r{run} = func.call @f(%a{run}, {second}, %m{run}, %n{run}) : {SIGNATURE}")
        lines.append(f"vector.print %r{run} : i32")
        for name in "ab":
            lines.append(f"%left_{name}{run} = vector.load %{name}{run}[%zero] : {BUFFER}, vector<16xi32>")
            lines.append(f"vector.print %left_{name}{run} : vector<16xi32>")
    return "\n".join([*tables, *lines, "return }\n"])


def printed(function: str, main: str) -> str:
    runner = Path(shutil.which("mlir-runner") or "mlir-runner").resolve()
    library = runner.parent.parent / "lib" / "libmlir_c_runner_utils.so"
    inside = re.sub(r"\Amodule \{|^\}\s*\Z", "", function, flags=re.MULTILINE)
    lowered = tool("mlir-opt", *LOWERING.split(), text=inside + main)
    return tool(runner, "--entry-point-result=void", f"--shared-libs={library}", text=lowered)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pairs with a wrong verdict are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many programs")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options, counts = parser.parse_args(), Counter[str]()
    for seed in range(options.seed, options.seed + options.count):
        rng, before = random.Random(seed), Generator(seed).function()
        pipeline, caller = PIPELINES[seed % len(PIPELINES)].split(), driver(rng)
        expected = printed(before, caller)
        for name, source in (("right", before), ("slipped", slipped(before, rng))):
            after, folder = tool("mlir-opt", *pipeline, text=source), options.folder / f"{seed}-{name}"
            differs = printed(after, caller) != expected
            outcome = check(before, after, folder, options.timeout)["f"]
            is_proved = outcome.verdict == "proved"
            state = "false proofs" if differs and is_proved else "agree"
            state = "missed" if name == "right" and not differs and not is_proved else state
            counts[state] += 1
            counts["differ"] += differs
            if state == "agree":
                shutil.rmtree(folder)
            else:
                print(f"{folder}: {outcome.verdict} {outcome.reason}", flush=True)
    print(", ".join(f"{counts[key]} {key}" for key in ("agree", "false proofs", "missed", "differ")))
    return int(counts["false proofs"] + counts["missed"] > 0)


if __name__ == "__main__":
    sys.exit(main())
