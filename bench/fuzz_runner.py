"""Tests that the checker's semantics agree with mlir-runner on closed random programs.

Each program is compared with a function that returns what mlir-runner printed. Each must refine the other, which also
shows that the checker sees no poison, and one changed bit must be refuted.
"""

import argparse
import random
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from .fuzz_tools import ToolError, check, tool
from .programs import THEMES, Program, finish, generate
from .programs_arith import resized
from .programs_builder import Builder, Type, listed

LOWERING = (
    "--lower-vector-mask --convert-vector-to-scf --expand-strided-metadata --affine-expand-index-ops --lower-affine "
    "--convert-scf-to-cf --convert-vector-to-llvm --convert-math-to-llvm --convert-to-llvm "
    "--reconcile-unrealized-casts"
)
BATCH = 35


def scratch() -> Builder:
    return Builder(random.Random(0), (), (), risk=0)


def driver(programs: list[Program]) -> str:
    """Prints the bits of every lane of every result."""
    b = scratch()
    for program in programs:
        for result in b.emit_many(program.results, f"func.call @{program.name}() : () -> ({listed(program.results)})"):
            scalar = Type(result.type.element)
            extracts = [f"vector.extract {result}[{i}] : {scalar} from {result.type}" for i in range(result.type.lanes)]
            for lane in [b.emit(scalar, text) for text in extracts] or [result]:
                bits = b.cast("arith.bitcast", lane, f"i{scalar.width}") if scalar.is_float else lane
                b.line(f"vector.print {resized(b, bits, 'i64', signed=False)} : i64")
    return finish(b, "@main", [], [])


def execute(programs: list[Program]) -> Iterator[int]:
    runner = Path(shutil.which("mlir-runner") or "mlir-runner").resolve()
    library = runner.parent.parent / "lib" / "libmlir_c_runner_utils.so"
    lowered = tool("mlir-opt", *LOWERING.split(), text="".join(each.text for each in programs) + driver(programs))
    return map(int, tool(runner, "--entry-point-result=void", f"--shared-libs={library}", text=lowered).split())


def returning(program: Program, results: list[list[int]]) -> str:
    b = scratch()
    constants = [b.constant(type, *lanes) for type, lanes in zip(program.results, results, strict=True)]
    return program.callees + finish(b, f"@{program.name}", [], constants)


def changed(program: Program, results: list[list[int]]) -> list[list[int]]:
    rng, copy = random.Random(program.name), [[*lanes] for lanes in results]
    position = rng.randrange(len(copy))
    type, lane = program.results[position], rng.randrange(len(copy[position]))
    # All NaNs count as one, so a float changes in its exponent.
    copy[position][lane] ^= 1 << (type.width - 2 if type.is_float else rng.randrange(type.width))
    return copy


def compare(programs: list[Program], folder: Path, timeout: float) -> Iterator[tuple[str, str]]:
    """For each program, its name and how it disagrees, or nothing."""
    printed = execute(programs)
    results = [[[next(printed) for _ in range(type.lanes or 1)] for type in each.results] for each in programs]
    pairs, source = list(zip(programs, results, strict=True)), "".join(each.text for each in programs)
    right = "".join(returning(program, values) for program, values in pairs)
    wrong = "".join(returning(program, changed(program, values)) for program, values in pairs)
    questions = {
        "forward": (source, right, "proved"),
        "reverse": (right, source, "proved"),
        "changed": (source, wrong, "refuted"),
    }
    faults: dict[str, list[str]] = {program.name: [] for program in programs}
    for question, (before, after, expected) in questions.items():
        outcomes = check(before, after, folder / question, timeout)
        for name, found in faults.items():
            if outcomes[name].verdict != expected:
                found.append(f"{question} is {outcomes[name].kind()}")
    return ((name, "; ".join(found)) for name, found in faults.items())


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=700, help="how many programs")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options, themes, counts = parser.parse_args(), list(THEMES), Counter[str]()
    end = options.seed + options.count
    for first in range(options.seed, end, BATCH):
        seeds, folder = range(first, min(first + BATCH, end)), options.folder / str(first)
        programs = [generate(seed, themes[seed % len(themes)], is_closed=True) for seed in seeds]
        try:
            faults = [(name, fault) for name, fault in compare(programs, folder, options.timeout) if fault]
        except ToolError as error:
            print(f"{folder}: {error}", flush=True)
            counts["not run"] += len(programs)
            continue
        for name, fault in faults:
            print(f"{folder}: @{name}: {fault}", flush=True)
        counts.update({"agree": len(programs) - len(faults), "disagree": len(faults)})
        if not faults:
            shutil.rmtree(folder)
    print(", ".join(f"{counts[key]} {key}" for key in ("agree", "disagree", "not run")))
    return int(counts["agree"] != options.count)


if __name__ == "__main__":
    sys.exit(main())
