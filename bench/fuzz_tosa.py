"""Tests the meaning of each TOSA op against mlir-runner, on random constant operands.

Each op must be refined by the constant that mlir-runner printed for it, and not by one with a changed element. With
--lowering the operands are arguments, and upstream's lowering of the op must be proved.
"""

import argparse
import itertools
import random
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from .fuzz_runner import LOWERING
from .fuzz_tools import Outcome, check, tool
from .programs_tosa import BUILDERS, Tensor, Use, generate

OUT_OF_TOSA = (
    "--pass-pipeline=builtin.module(func.func(tosa-optional-decompositions,tosa-to-scf,tosa-to-linalg-named,"
    "tosa-to-linalg,tosa-to-tensor,tosa-to-arith{include-apply-rescale}))"
)
TO_LOOPS = "--one-shot-bufferize=bufferize-function-boundaries --convert-linalg-to-loops --arith-expand"


def driver(uses: dict[str, Use]) -> str:
    """Prints the bits of every element of every result."""
    lines = [f"%c{number} = arith.constant {number} : index" for number in range(32)]
    for name, use in uses.items():
        result, word = use.result, f"i{use.result.width}"
        lines.append(f"%{name} = func.call @{name}() : () -> {result}")
        for number, point in enumerate(itertools.product(*map(range, result.shape))):
            value = f"%{name}.{number}"
            lines.append(f"{value} = tensor.extract %{name}[{', '.join(f'%c{at}' for at in point)}] : {result}")
            lines.append(f"{value}.bits = arith.bitcast {value} : {result.element} to {word}")
            lines.append(f"{value}.wide = arith.extui {value}.bits : {word} to i64")
            lines.append(f"vector.print {value}.wide : i64")
    return "\n".join(["func.func @main() {", *lines, "return", "}"])


def execute(text: str, uses: dict[str, Use]) -> dict[str, list[int]]:
    runner = Path(shutil.which("mlir-runner") or "mlir-runner").resolve()
    library = runner.parent.parent / "lib" / "libmlir_c_runner_utils.so"
    structured = tool("mlir-opt", OUT_OF_TOSA, text=text + driver(uses))
    lowered = tool("mlir-opt", *TO_LOOPS.split(), *LOWERING.split(), text=structured)
    printed = map(
        int, tool(runner, "-O0", "--entry-point-result=void", f"--shared-libs={library}", text=lowered).split()
    )
    return {name: [next(printed) for _ in range(use.result.count)] for name, use in uses.items()}


def returning(name: str, result: Tensor, bits: list[int]) -> str:
    return f"func.func @{name}() -> {result} {{\n  %r = {result.constant(bits)}\n  return %r : {result}\n}}\n"


def changed(name: str, result: Tensor, bits: list[int]) -> list[int]:
    """A float becomes one that no error bound reaches."""
    rng, copy = random.Random(name), [*bits]
    position = rng.randrange(len(copy))
    copy[position] = result.bits(60000.0) if result.is_float else copy[position] ^ 1 << rng.randrange(result.width)
    return copy


def unexpected(step: str, outcomes: dict[str, Outcome], verdict: str) -> Iterator[tuple[str, str]]:
    return ((name, f"{step} is {each.kind()}") for name, each in outcomes.items() if each.verdict != verdict)


def against_runner(uses: dict[str, Use], folder: Path, timeout: float) -> Iterator[tuple[str, str]]:
    text = "".join(use.function(name, is_closed=True) for name, use in uses.items())
    printed = execute(text, uses)
    right = "".join(returning(name, use.result, printed[name]) for name, use in uses.items())
    wrong = "".join(returning(name, use.result, changed(name, use.result, printed[name])) for name, use in uses.items())
    yield from unexpected("the printed result", check(text, right, folder / "right", timeout), "proved")
    yield from unexpected("a changed result", check(text, wrong, folder / "wrong", timeout), "refuted")


def against_lowering(uses: dict[str, Use], folder: Path, timeout: float) -> Iterator[tuple[str, str]]:
    text = "".join(use.function(name, is_closed=False) for name, use in uses.items())
    outcomes = check(text, tool("mlir-opt", OUT_OF_TOSA, text=text), folder, timeout, "--assume", "finite-extrema")
    return unexpected("the lowering", outcomes, "proved")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the rounds with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first round")
    parser.add_argument("--rounds", type=int, default=24, help="how many programs for each op")
    parser.add_argument("--only", default="", help="take the ops that contain this text")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    parser.add_argument("--lowering", action="store_true", help="prove upstream's lowering for all operands")
    options, counts = parser.parse_args(), [0, 0]
    if not (ops := [op for op in BUILDERS if options.only in op]):
        parser.error(f"no op contains {options.only}")
    compare = against_lowering if options.lowering else against_runner
    for turn in range(options.seed, options.seed + options.rounds):
        uses, folder = {op: generate(op, turn) for op in ops}, options.folder / str(turn)
        faults = [*compare(uses, folder, options.timeout)]
        for name, reason in faults:
            print(f"{folder}: @{name}: {reason}", flush=True)
        failed = len({name for name, _ in faults})
        counts = [counts[0] + len(uses) - failed, counts[1] + failed]
        if not faults:
            shutil.rmtree(folder)
    print(f"{counts[0]} agree, {counts[1]} disagree")
    return int(counts[1] > 0)


if __name__ == "__main__":
    sys.exit(main())
