"""Our verdicts on the tests of aqjune/mlir-tv, read in place, against those that it expects."""

import argparse
import csv
import json
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from . import corpus, output
from .fuzz_tools import tool
from .session import Session

DATA = corpus.PROJECT.parent / "shared/mlir-tv"
MANUAL = corpus.PROJECT / "docs/mlir-tv.md"
TARGET = 0.9
EXPECTED = {"correct": "proved", "incorrect": "refuted"}
# The options of mlir-tv that state an assumption. Most others tune its encoding.
ASSUMPTIONS = {"associative": "reassociation", "memref-inputs-simple": "noalias"}
# A pair has the first of these that one of its functions has.
VERDICTS = ("refuted", "unknown", "bounded", "proved")


@dataclass(frozen=True)
class Pair:
    name: str
    expected: str
    assumptions: list[str]

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]


@dataclass(frozen=True)
class Result:
    pair: Pair
    verdict: str
    reason: str
    seconds: float

    @property
    def agrees(self) -> bool:
        return self.verdict == self.pair.expected


def pairs(data: Path, only: str) -> list[Pair]:
    """Those whose names match the regular expression `only`."""
    with (data / "expected.tsv").open() as table:
        rows = [*csv.reader(table, delimiter="\t")][1:]
    found = []
    for name, expected, options, *_ in rows:
        words = [option.lstrip("-") for option in options.split()]
        found.append(Pair(name, EXPECTED[expected], [ASSUMPTIONS[word] for word in words if word in ASSUMPTIONS]))
    return [pair for pair in found if re.search(only, pair.name)]


def explained() -> dict[str, str]:
    """The verdict that the manual gives each pair on which we differ."""
    rows = re.findall(r"^\| ((?:`\S+`,? )+)\| (\w+) \|", MANUAL.read_text(), re.MULTILINE)
    return {name: verdict.lower() for names, verdict in rows for name in re.findall(r"`(\S+)`", names)}


def check(checker: str | Path, data: Path, pair: Pair, work: Path, timeout: float) -> Result:
    report = work / "report.json"
    report.unlink(missing_ok=True)
    sides = [data / f"{pair.name}.{side}.mlir" for side in ("src", "tgt")]
    options = [f"--timeout={timeout}", f"--json={report}", f"--reproducer={work}"]
    grants = [f"--assume={assumption}" for assumption in pair.assumptions]
    tool(checker, "check", *sides, *options, *grants, seconds=60 + 20 * timeout, statuses=(0, 1, 2, 3))
    if not (checks := json.loads(report.read_text())["checks"] if report.exists() else []):
        return Result(pair, "not checked", "the input was refused", 0)
    worst = min(checks, key=lambda each: VERDICTS.index(each["verdict"]))
    return Result(pair, worst["verdict"], worst.get("reason", ""), sum(each["seconds"] for each in checks))


def surprises(results: Sequence[Result]) -> list[Result]:
    """Those that have neither mlir-tv's verdict nor, where the manual gives another, that one."""
    known = explained()
    return [each for each in results if each.verdict != known.get(each.pair.name, each.pair.expected)]


def describe(result: Result) -> str:
    reason = f" ({result.reason})" if result.reason else ""
    return f"{result.pair.name}: {result.verdict}, and mlir-tv expects {result.pair.expected}{reason}"


def run(session: Session) -> None:
    if not DATA.is_dir():
        output.paragraph("Skipped: `../shared/mlir-tv` is absent.")
        return
    results = []
    for pair in session.subset(pairs(DATA, re.escape(session.only))):
        output.progress(f"mlir-tv: {pair.name}")
        results.append(check(session.tool, DATA, pair, session.work, session.cap))
    totals, agreed = Counter(each.pair.folder for each in results), [each for each in results if each.agrees]
    same = Counter(each.pair.folder for each in agreed)
    output.table(["Folder", "Pairs", "Same verdict"], ([name, count, same[name]] for name, count in totals.items()))
    if differences := [each for each in results if not each.agrees]:
        output.table(["Pair", "mlir-tv", "Ours"], ([it.pair.name, it.pair.expected, it.verdict] for it in differences))
    found = f"{len(agreed)} of {len(results)}, in {sum(each.seconds for each in results):.1f} s"
    output.target(f"{TARGET:.0%} with mlir-tv's verdict", len(agreed) >= TARGET * len(results), found)
    for each in surprises(results):
        if each.verdict in EXPECTED.values():
            session.fail(f"{describe(each)}; the manual does not say so")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", default=DATA, help="the folder with expected.tsv")
    parser.add_argument("--only", default="", help="take the pairs whose names match this regular expression")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each function")
    parser.add_argument("--slow", type=float, default=float("inf"), help="also list pairs that take more seconds")
    options = parser.parse_args()
    if not (chosen := pairs(options.data, options.only)):
        parser.error(f"no pair matches {options.only}")
    with tempfile.TemporaryDirectory() as work:
        results = [check("cgra-tv", options.data, pair, Path(work), options.timeout) for pair in chosen]
    for each in results:
        if each.seconds > options.slow:
            print(f"{each.pair.name}: {each.seconds:.1f} s")
    for each in (unexplained := surprises(results)):
        print(describe(each))
    agreed = sum(each.agrees for each in results)
    print(f"{agreed} of {len(results)} have mlir-tv's verdict; {len(unexplained)} are not as the manual says")
    return int(bool(unexplained))


if __name__ == "__main__":
    sys.exit(main())
