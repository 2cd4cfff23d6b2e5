"""Tests that the checker's semantics agree with mlir-runner on closed random programs.

Each program is compared with a function that returns what mlir-runner printed. Each must refine the other, which also
shows that the checker sees no poison, and one changed bit must be refuted. A program that breaks the rules of an
op is not run: the checker must find it poison or undefined.
"""

import argparse
import platform
import random
import shutil
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .fuzz_tools import Outcome, ToolError, check, tool
from .programs import THEMES, Program, finish, generate
from .programs_arith import resized
from .programs_builder import Builder, Type, listed

LOWERING = (
    "--lower-vector-mask --lower-vector-multi-reduction --convert-vector-to-scf --expand-strided-metadata "
    "--affine-expand-index-ops --lower-affine --convert-scf-to-cf --convert-vector-to-llvm --convert-math-to-llvm "
    "--convert-math-to-libm --convert-vector-to-llvm --convert-to-llvm --reconcile-unrealized-casts"
)
BATCH = 35
# A program that may choose the payload of a NaN does not refine one run's results, and another result is not refuted.
OPEN_CHOICE = {"reverse": "the later function may choose", "changed": "the earlier one may have several results"}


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
    lowered = tool("mlir-opt", *LOWERING.split(), text="".join(each.runnable for each in programs) + driver(programs))
    # LLVM 22 crashes on a division of vector<1xi1> if the host has AVX-512's mask registers.
    flags = ["--mattr=-avx512f"] if platform.machine() == "x86_64" else []
    return map(int, tool(runner, *flags, "--entry-point-result=void", f"--shared-libs={library}", text=lowered).split())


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


@dataclass(frozen=True)
class Question:
    name: str
    program: Program
    before: str
    after: str
    verdict: str

    def is_answered_by(self, outcome: Outcome) -> bool:
        if self.program.has_room and outcome.verdict == "unknown":
            return True
        if self.program.has_open_floats and self.name in OPEN_CHOICE and OPEN_CHOICE[self.name] in outcome.reason:
            return True
        return outcome.verdict == self.verdict and self.program.fault in ("", outcome.after)


def questions(programs: list[Program]) -> Iterator[Question]:
    printed = execute([program for program in programs if not program.fault])
    for program in programs:
        if program.fault:
            yield about_fault(program)
            continue
        results = [[next(printed) for _ in range(type.lanes or 1)] for type in program.results]
        right, wrong = returning(program, results), returning(program, changed(program, results))
        yield Question("forward", program, program.text, right, "proved")
        yield Question("reverse", program, right, program.text, "proved")
        yield Question("changed", program, program.text, wrong, "refuted")


def about_fault(program: Program) -> Question:
    """Anything refines a fault, so it is the later side. A result compared with itself leaves only poison."""
    b, name = scratch(), f"@{program.name}"
    results = b.emit_many(program.results, f"func.call {name}_faulty() : () -> ({listed(program.results)})")
    bits = [b.compare("true" if value.type.is_float else "eq", value, value) for value in results]
    callees = program.callees + program.function.replace(f"{name}(", f"private {name}_faulty(", 1)
    ones = scratch()
    expected = finish(ones, name, [], [ones.constant(bit.type, 1) for bit in bits])
    return Question("reverse", program, expected, callees + finish(b, name, [], bits), "refuted")


def compare(programs: list[Program], folder: Path, timeout: float) -> Iterator[tuple[Program, str, str]]:
    """Each program with how it fared, and why. A batch on which a tool fails is halved, to find the cause."""
    try:
        asked, faults = list(questions(programs)), {program.name: list[str]() for program in programs}
        for name in ("forward", "reverse", "changed"):
            alike = [question for question in asked if question.name == name]
            before, after = "".join(each.before for each in alike), "".join(each.after for each in alike)
            outcomes = check(before, after, folder / name, timeout) if alike else {}
            for question in alike:
                if not question.is_answered_by(outcome := outcomes[question.program.name]):
                    faults[question.program.name].append(f"{name} is {outcome.kind()} {outcome.after}".strip())
    except ToolError as error:
        half = len(programs) // 2
        if half:
            yield from compare(programs[:half], folder / "a", timeout)
            yield from compare(programs[half:], folder / "b", timeout)
        else:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "program.mlir").write_text(programs[0].text)
            yield programs[0], "not run", str(error)
        return
    for program in programs:
        yield program, "disagree" if faults[program.name] else "agree", "; ".join(faults[program.name])


def campaign(programs: list[Program], batch: int, root: Path, timeout: float) -> int:
    """Prints each disagreement and the totals, and gives the exit status."""
    counts = Counter[str]()
    for first in range(0, len(programs), batch):
        folder, is_kept = root / str(first), False
        for program, state, reason in compare(programs[first : first + batch], folder, timeout):
            counts[state] += 1
            if reason:
                print(f"{folder}: @{program.name}: {reason}", flush=True)
                is_kept = True
        if not is_kept:
            shutil.rmtree(folder)
    print(", ".join(f"{counts[key]} {key}" for key in ("agree", "disagree", "not run")))
    return int(counts["agree"] != len(programs))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=700, help="how many programs")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options, themes = parser.parse_args(), list(THEMES)
    seeds = range(options.seed, options.seed + options.count)
    programs = [generate(seed, themes[seed % len(themes)], is_closed=True) for seed in seeds]
    return campaign(programs, BATCH, options.folder, options.timeout)


if __name__ == "__main__":
    sys.exit(main())
