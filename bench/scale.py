"""How time and memory grow when a job is ten times its usual size."""

import random
import shutil
import subprocess
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from . import checker, examples, output, process
from .session import Session

REPEATS = 3
MAX_EXCESS = 2
"""Over growth in proportion."""
CAP_SECONDS = 600
LARGE_ARRAY = "columns = 100\nrows = 52\n"
ARRAY_FOR_ALL_OPERATIONS = "columns = {0}\nrows = {0}\nmemory_every = 0\n"
LARGE_MODULES = Path(__file__).parent.parent / "test-mlir/plugin/modules/Inputs/large.py"


def kernel(operations: int, seed: int) -> str:
    """Layers of 8 operations. Each takes its own and a neighbouring value of the layer before, so none is dead."""
    chance, layer = random.Random(seed), [f"%in{lane}" for lane in range(8)]
    arguments, types, lines = ", ".join(f"{name}: i16" for name in layer), ", ".join(["i16"] * len(layer)), []
    for depth in range(operations // len(layer)):
        # Sums and logic alternate, so that values stay varied and nothing folds.
        choices = ["addi", "subi"] if depth % 2 else ["xori", "xori", "maxsi", "minui", "muli"]
        for lane, value in enumerate(layer):
            lines.append(f"%v{depth}_{lane} = arith.{chance.choice(choices)} {value}, {layer[lane - 1]} : i16")
        layer = [f"%v{depth}_{lane}" for lane in range(len(layer))]
    body = "".join(f"  {line}\n" for line in [*lines, f"return {', '.join(layer)} : {types}"])
    return f"func.func @layers({arguments}) -> ({types}) {{\n{body}}}\n"


def pipeline(stages: int) -> str:
    """Each stage sums a 3 x 3 window of the one before."""
    sides = [128 - 2 * stage for stage in range(stages + 1)]
    types = [f"memref<{side}x{side}xi16>" for side in sides]
    lines = [f"func.func @chain(%s0: {types[0]}, %s{stages}: {types[-1]}) {{", "%c3 = arith.constant 3 : i16"]
    for stage in range(1, stages + 1):
        lines += [f"%s{stage} = memref.alloca() : {types[stage]}"] if stage < stages else []
        lines += [f"affine.for %y = 0 to {sides[stage]} {{", f"affine.for %x = 0 to {sides[stage]} {{"]
        for tap in range(9):
            lines.append(f"%p{tap} = affine.load %s{stage - 1}[%y + {tap // 3}, %x + {tap % 3}] : {types[stage - 1]}")
            lines += [f"%t{tap} = arith.addi {f'%t{tap - 1}' if tap > 1 else '%p0'}, %p{tap} : i16"] if tap else []
        lines += ["%r = arith.shrui %t8, %c3 : i16", f"affine.store %r, %s{stage}[%y, %x] : {types[stage]}", "}", "}"]
    return "\n".join([*lines, "return", "}", ""])


@dataclass(frozen=True)
class Job:
    source: str
    array: str

    def measure(self, session: Session) -> dict[str, process.Run]:
        source, array, out = (session.work / name for name in ("source.mlir", "array.toml", "out"))
        source.write_text(self.source)
        array.write_text(self.array)

        def quickest(*arguments: str | Path, prepare: Callable[[], None] = lambda: None) -> process.Run:
            runs: list[process.Run] = []
            while len(runs) < REPEATS and sum(run.seconds for run in runs) < 20:
                prepare()
                runs.append(process.run(session.tool, *arguments, "--arch", array, cap=CAP_SECONDS))
            return min((run.expect(checker.PROVED) for run in runs), key=lambda run: run.seconds)

        return {
            "compile": quickest("compile", source, "-o", out, prepare=lambda: shutil.rmtree(out, ignore_errors=True)),
            "check": quickest("check", source, out / "design.bs"),
        }


@dataclass(frozen=True)
class Module:
    """Many functions, checked against a copy in which `old` is replaced."""

    kind: str
    count: int
    old: str = ""
    new: str = ""

    def measure(self, session: Session) -> dict[str, process.Run]:
        text = subprocess.check_output([sys.executable, LARGE_MODULES, self.kind, str(self.count)], text=True)
        before, after = session.work / "before.mlir", session.work / "after.mlir"
        before.write_text(text)
        after.write_text(text.replace(self.old, self.new))
        runs = (process.run(session.tool, "check", before, after, cap=CAP_SECONDS) for _ in range(REPEATS))
        return {"check": min((run.expect(checker.PROVED) for run in runs), key=lambda run: run.seconds)}


def run(session: Session) -> None:
    harris, usual = examples.text("harris"), "columns = 32\nrows = 16\n"
    counts = (1000, 10000)
    pairs: dict[str, list[Job | Module]] = {
        "Kernel, 500 and 5,000 operations": [
            Job(kernel(count, session.seed), ARRAY_FOR_ALL_OPERATIONS.format(side))
            for count, side in ((500, 32), (5000, 100))
        ],
        "Pipeline, 3 and 30 stages": [Job(pipeline(3), usual), Job(pipeline(30), LARGE_ARRAY)],
        "Harris, on 32 x 16 and 100 x 52": [Job(harris, usual), Job(harris, LARGE_ARRAY)],
        "1,000 and 10,000 private functions": [
            Module("helpers", count, "  return %a", "  %b = arith.ori %a, %a : i32\n  return %b") for count in counts
        ],
        "A chain of 1,000 and 10,000 calls, unchanged": [Module("chain", count) for count in counts],
        "1,000 and 10,000 constant tables": [Module("tables", count, "[1, 1]", "[2, 3]") for count in counts],
    }
    rows, worst = [], 0.0
    for name, jobs in pairs.items():
        output.progress(f"scale: {name}")
        small, large = (job.measure(session) for job in jobs)
        for command in small:
            row = [f"{name}: `{command}`"]
            for cost, digits in (("seconds", 2), ("megabytes", 0)):
                before, after = getattr(small[command], cost), getattr(large[command], cost)
                row += [f"{before:.{digits}f}", f"{after:.{digits}f}", f"{after / before:.1f}"]
                worst = max(worst, after / before)
            rows.append(row)
    output.table(["Job", "Usual (s)", "Tenfold (s)", "Ratio", "Usual (MB)", "Tenfold (MB)", "Ratio"], rows)
    output.target(f"at most {10 * MAX_EXCESS} times", worst <= 10 * MAX_EXCESS, f"the largest ratio is {worst:.1f}")
