"""Runs open random programs through upstream's passes and checks the results."""

import argparse
import re
import shutil
import time
from collections import Counter
from collections.abc import Iterator
from itertools import count
from pathlib import Path

from .fuzz_ops import VARIANTS
from .fuzz_tools import Outcome, ToolError, check, tool
from .programs import Program, generate

SCALAR = ("integer", "control", "vector")
# Each pipeline of `func.func`, with the themes that give it something to do.
PIPELINES = {
    "canonicalize": (*SCALAR, "float", "affine", "memref", "mixed"),
    "cse": ("memref", "mixed"),
    "sccp": ("control", "float"),
    "arith-expand": ("integer", "float"),
    "int-range-optimizations": (*SCALAR, "affine"),
    "arith-int-range-narrowing{int-bitwidths-supported=8,16,32}": SCALAR,
    "arith-unsigned-when-equivalent": ("integer", "control"),
    "lower-affine": ("affine",),
    "loop-invariant-code-motion": ("control", "affine"),
    "control-flow-sink": ("control",),
    "scf-for-loop-peeling": ("control",),
    "scf-for-loop-range-folding": ("control",),
    "scf-for-loop-specialization": ("control",),
    "scf-for-to-while": ("control",),
    "convert-scf-to-cf": ("control",),
    "convert-scf-to-cf,canonicalize": ("control",),
    "fold-memref-alias-ops": ("memref",),
    "expand-strided-metadata": ("memref",),
    "affine-expand-index-ops": ("affine",),
    "affine-loop-tile{tile-size=2}": ("affine",),
    "affine-loop-unroll{unroll-factor=2}": ("affine",),
    "affine-loop-unroll-jam{unroll-jam-factor=2}": ("affine",),
    "affine-loop-fusion": ("affine",),
    "affine-loop-fusion{maximal}": ("affine",),
    "affine-loop-coalescing": ("affine", "control"),
    "affine-loop-normalize": ("affine",),
    "affine-loop-invariant-code-motion": ("affine",),
    "affine-scalrep": ("affine", "mixed"),
    "affine-simplify-structures": ("affine",),
    "affine-parallelize": ("affine",),
}
# Each lowering, with a pattern for the ops whose variants it is given, one op to a function.
LOWERINGS = {
    "canonicalize": ".",
    "arith-expand": r"arith\.(ceil|floor|max|min)",
    "arith-expand{include-bf16}": r"arith\.(extf|truncf)",
    "convert-arith-to-llvm": "arith",
    "convert-index-to-llvm": "index",
    "convert-math-to-llvm": "math",
    "math-expand-ops": "math",
    "lower-affine": "affine",
    "affine-expand-index-ops": "linearize",
    "affine-expand-index-ops-as-affine": "linearize",
    "convert-scf-to-cf": "scf",
    "expand-strided-metadata": "memref",
    "expand-strided-metadata,canonicalize": "memref",
    "fold-memref-alias-ops": r"memref|vector\.(transfer|masked|load|store)",
    "flatten-memref": r"memref|vector\.(transfer|masked|load|store)",
    "lower-vector-mask": r"vector\.(transfer|mask)",
    "lower-vector-multi-reduction": "multi_reduction",
    "lower-vector-multi-reduction{lowering-strategy=inner-reduction}": "multi_reduction",
    "lower-vector-to-from-elements-to-shuffle-tree": "from_elements",
    "convert-vector-to-scf{full-unroll}": r"vector\.transfer",
    "convert-vector-to-scf{full-unroll target-rank=0}": r"vector\.transfer",
}
MARK = "// -----\n"


def transform(programs: list[Program], pipeline: str) -> list[str | None]:
    """`None` for a program on which mlir-opt fails. An empty pipeline only reprints."""
    flags = ["--split-input-file", "--mlir-disable-threading"]
    flags += [f"--pass-pipeline=builtin.module(func.func({pipeline}))"] if pipeline else []
    try:
        return [*tool("mlir-opt", *flags, text=MARK.join(each.text for each in programs), seconds=10).split(MARK)]
    except ToolError:
        half = len(programs) // 2
        return transform(programs[:half], pipeline) + transform(programs[half:], pipeline) if half else [None]


def unwrapped(module: str) -> str:
    """The functions of a module, which is printed with its aliases first."""
    aliases, _, functions = module.partition("module {\n")
    for line in reversed(aliases.splitlines()):
        name, _, value = line.partition(" = ")
        functions = functions.replace(name, value) if value else functions
    return functions.rstrip().removesuffix("}")


def judge(programs: list[Program], pipeline: str, folder: Path, timeout: float) -> Iterator[tuple[str, Outcome]]:
    pairs: dict[str, tuple[str, str]] = {}
    for program, old, new in zip(programs, transform(programs, ""), transform(programs, pipeline), strict=True):
        if old is None:
            raise ToolError(f"@{program.name} is not valid")
        if new is None or new.strip() == old.strip():
            yield program.name, Outcome("unchanged" if new else "mlir-opt failed", "")
        else:
            pairs[program.name] = unwrapped(old), unwrapped(new)
    if pairs:
        before, after = ("".join(side) for side in zip(*pairs.values(), strict=True))
        for name, outcome in check(before, after, folder, timeout).items():
            if name in pairs or outcome.verdict == "refuted":
                yield name, outcome


def variants_of(pattern: str, first: int, count: int) -> list[Program]:
    variants = [variant for variant in VARIANTS if re.search(pattern, variant.op)]
    return [variants[seed % len(variants)].case(seed).open() for seed in range(first, first + count)]


def programs_of(theme: str, first: int, count: int) -> list[Program]:
    return [generate(seed, theme, is_closed=False) for seed in range(first, first + count)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the batches that are not all proved are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--seconds", type=float, default=600, help="start no batch after this time")
    parser.add_argument("--batch", type=int, default=20, help="programs for each run of a pipeline")
    parser.add_argument("--timeout", type=float, default=1, help="seconds for each proof")
    parser.add_argument("--only", default="", help="take the pipelines that contain this text")
    parser.add_argument("--ops", action="store_true", help="lower single ops, in place of transforming programs")
    options, counts = parser.parse_args(), Counter[str]()
    themed = [(pipeline, theme) for pipeline, themes in PIPELINES.items() for theme in themes]
    jobs = [job for job in (LOWERINGS.items() if options.ops else themed) if options.only in job[0]]
    if not jobs:
        parser.error(f"no pipeline contains {options.only}")
    deadline = time.monotonic() + options.seconds
    for turn in count():
        if time.monotonic() > deadline:
            break
        first, (pipeline, theme) = options.seed + turn * options.batch, jobs[turn % len(jobs)]
        programs = (variants_of if options.ops else programs_of)(theme, first, options.batch)
        folder = options.folder / str(first)
        try:
            outcomes = list(judge(programs, pipeline, folder, options.timeout))
        except ToolError as error:
            outcomes = [(theme, Outcome("error", str(error)))]
        counts.update(outcome.kind() for _, outcome in outcomes)
        notable = [(name, outcome) for name, outcome in outcomes if outcome.verdict not in ("proved", "unchanged")]
        for name, outcome in notable:
            print(f"{folder}: {pipeline}: @{name}: {outcome.kind()} {outcome.after}", flush=True)
        if not notable and folder.exists():
            shutil.rmtree(folder)
    for kind, number in counts.most_common():
        print(f"{number:7} {kind}")


if __name__ == "__main__":
    main()
