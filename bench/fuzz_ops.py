"""Tests the meaning of each op, with each value of its attributes, against mlir-runner on corner operands."""

import argparse
import re
import sys
from pathlib import Path

from .fuzz_runner import campaign
from .fuzz_tools import tool
from .programs_case_control import control_variants
from .programs_case_memref import memref_variants
from .programs_case_scalar import scalar_variants
from .programs_case_vector import vector_variants

VARIANTS = [*scalar_variants(), *memref_variants(), *vector_variants(), *control_variants()]
BATCH = 120


def listed_ops(manual: str) -> set[str]:
    """The ops that the manual's table names. A name in another row, or of a flag, is not one."""
    table = manual.split("## Operations")[1].split("\n## ")[0]
    rows = re.findall(r"^\| `(\w+)` \| (.*) \|$", table, re.MULTILINE)
    others = {dialect for dialect, _ in rows} | {"nsw", "nuw", "exact"}
    return {f"{dialect}.{name}" for dialect, row in rows for name in re.findall(r"`(\w+)`", row) if name not in others}


def report_coverage(manual: Path) -> int:
    text = "".join(variant.case(seed).closed().text for seed, variant in enumerate(VARIANTS))
    generated = set(re.findall(r'"(\w+\.[\w.]+)"\(', tool("mlir-opt", "--mlir-print-op-generic", text=text)))
    listed = listed_ops(manual.read_text())
    print(f"{len(VARIANTS)} variants of {len(generated)} ops; of the manual's {len(listed)},", end=" ")
    print(f"{len(listed - generated)} are missing", *sorted(listed - generated))
    return int(not listed <= generated)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first round")
    parser.add_argument("--rounds", type=int, default=20, help="how many programs for each variant")
    parser.add_argument("--only", default="", help="take the ops that contain this text")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    parser.add_argument("--covers", type=Path, metavar="MANUAL", help="only check that each op listed there is tested")
    options = parser.parse_args()
    if options.covers:
        return report_coverage(options.covers)
    chosen = [(number, variant) for number, variant in enumerate(VARIANTS) if options.only in variant.op]
    if not options.folder or not chosen:
        parser.error(f"no op contains {options.only}" if options.folder else "a folder is needed")
    rounds = range(options.seed, options.seed + options.rounds)
    programs = [variant.case(turn * len(VARIANTS) + number).closed() for turn in rounds for number, variant in chosen]
    return campaign(programs, BATCH, options.folder, options.timeout)


if __name__ == "__main__":
    sys.exit(main())
