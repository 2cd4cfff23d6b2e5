"""Tests that tensors, and the buffers that they are lowered to, mean what mlir-runner computes.

Each closed random program is bufferized and run. It is then compared with what was printed, as in `fuzz_runner`, and so
is its bufferized form, before or after deallocation.
"""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

from .fuzz_runner import campaign
from .fuzz_tools import ToolError, tool
from .programs import Program
from .programs_builder import Type
from .programs_tensor import generate

BATCH = 20
BUFFERIZE = ["--convert-elementwise-to-linalg", "--one-shot-bufferize=allow-return-allocs-from-loops"]
TO_LOOPS = ["--convert-bufferization-to-memref", "--convert-linalg-to-loops", "--scf-forall-to-for"]


def lowered(text: str, name: str, passes: list[str]) -> str:
    """The symbols of the resulting module, with names that no other program has."""
    lines = tool("mlir-opt", "--mlir-print-local-scope", *passes, text=text).strip().splitlines()
    for symbol in ("__constant", "dealloc_helper"):
        lines = [line.replace(f"@{symbol}", f"@{name}{symbol}") for line in lines]
    return "\n".join(lines[1:-1]) + "\n"


def forms(seed: int) -> Iterator[Program]:
    """A parallel loop is proved only by matching, which is not made for closed programs, so it may be *unknown*."""
    name = f"tensors{seed}"
    text, count = generate(seed, name)
    results, runnable = [Type("i32")] * count, lowered(text, name, BUFFERIZE + TO_LOOPS)
    yield Program(name, results, text, "", has_room="scf.forall" in text, stand_ins=((text, runnable),))
    passes = [*BUFFERIZE, "--scf-forall-to-for", *["--buffer-deallocation-pipeline"] * (seed % 2)]
    name = f"buffers{seed}"
    text = lowered(generate(seed, name)[0], name, passes)
    yield Program(name, results, text, "", stand_ins=((text, lowered(text, name, TO_LOOPS)),))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200, help="how many programs")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options = parser.parse_args()
    programs = list[Program]()
    for seed in range(options.seed, options.seed + options.count):
        try:
            programs.extend(forms(seed))
        except ToolError as error:
            print(f"seed {seed} is left out, since upstream does not lower it: {str(error).splitlines()[0]}")
    return campaign(programs, BATCH, options.folder, options.timeout)


if __name__ == "__main__":
    sys.exit(main())
