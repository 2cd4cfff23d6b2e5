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


def modelled_attributes(table: str) -> set[str]:
    """Each as `op:attribute`, from the rows of the checker's own table that name their ops."""
    rows = re.findall(r'\("([\w. ]+)", Modelled, "([\w ]+)"\)', table)
    # How a function is linked does not show in a run of one module.
    return {f"{op}:{name}" for ops, names in rows for op in ops.split() for name in names.split() if "func" not in op}


def report_coverage(root: Path) -> int:
    text = "".join(variant.case(seed).closed().text for seed, variant in enumerate(VARIANTS))
    printed = tool("mlir-opt", "--mlir-print-op-generic", text=text)
    generated = set(ops := re.findall(r'"(\w+\.[\w.]+)"\(', printed))
    for op, properties in re.findall(r'"(\w+\.[\w.]+)"\(.*?<\{(.*)\}>', printed):
        generated.update(f"{op}:{name}" for name in re.findall(r"\w+", properties))
    wanted = listed_ops((root / "docs/semantics.md").read_text())
    wanted |= modelled_attributes((root / "dialects/src/semantics/attributes/table/mod.rs").read_text())
    missing = sorted(wanted - generated)
    print(f"{len(VARIANTS)} variants of {len(set(ops))} ops; {len(wanted)} ops and attributes are listed")
    print(f"{len(missing)} are not tested", *missing)
    return int(bool(missing))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?", help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first round")
    parser.add_argument("--rounds", type=int, default=20, help="how many programs for each variant")
    parser.add_argument("--only", default="", help="take the ops that contain this text")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    parser.add_argument("--covers", action="store_true", help="only check that each listed op and attribute is tested")
    options = parser.parse_args()
    if options.covers:
        return report_coverage(Path(__file__).parent.parent)
    chosen = [(number, variant) for number, variant in enumerate(VARIANTS) if options.only in variant.op]
    if not options.folder or not chosen:
        parser.error(f"no op contains {options.only}" if options.folder else "a folder is needed")
    rounds = range(options.seed, options.seed + options.rounds)
    programs = [variant.case(turn * len(VARIANTS) + number).closed() for turn in rounds for number, variant in chosen]
    return campaign(programs, BATCH, options.folder, options.timeout)


if __name__ == "__main__":
    sys.exit(main())
