"""Injects seeded faults into every stage, and holds the checker's verdicts against simulation."""

import argparse
import json
import shutil
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from .. import corpus, output
from ..fuzz_tools import ToolError
from ..session import BenchError
from . import designs, plan, report, trial
from .designs import Design
from .patch import Kind
from .trial import FAILURES, REFUTATIONS, Outcome, Result

SLOW_SECONDS = 2
PROGRESS_EVERY = 250


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench.faults", description=__doc__)
    add, names = parser.add_argument, sorted({kind.name for kind in plan.KINDS})
    add("--tools", type=Path, default=corpus.PROJECT / "target/release", help="the folder that holds cgra-tv")
    add("--work", type=Path, default=corpus.PROJECT / "target/faults", help="for the log and the kept cases")
    add("--seed", type=int, default=0)
    add("--count", type=int, default=10_000, help="faults up to the bitstream, without those that are refused")
    add("--rtl", type=int, default=30, metavar="COUNT", help="further faults, in the Verilog")
    add("--timeout", type=float, default=2, help="seconds for each check; ten times that for Verilog")
    add("--design", nargs="+", default=[], metavar="NAME", help="only these designs")
    add("--kind", nargs="+", default=names, choices=names, metavar="NAME", help="only these kinds")
    return parser.parse_args()


def compiled(options: argparse.Namespace, *, has_verilog: bool) -> Iterator[Design]:
    for name, source in designs.sources(options.design).items():
        folder = options.work / "designs" / (f"{name}-small" if has_verilog else name)
        design = Design(name, folder, options.tools / "cgra-tv", has_verilog)
        if designs.build(design, source):
            yield design
        else:
            output.progress(f"{name} does not fit the small array, so it takes no faults in Verilog")


def is_notable(result: Result) -> bool:
    is_slow = result.outcome in REFUTATIONS and result.stage != "rtl" and result.cpu_seconds > SLOW_SECONDS
    return is_slow or result.outcome in (*FAILURES, Outcome.UNKNOWN_CHANGED)


def record(result: Result, number: int, case: Path) -> None:
    entry = {"number": number, **asdict(result), "diff": (case / "fault.diff").read_text()}
    with case.with_name("faults.jsonl").open("a") as log:
        print(json.dumps(entry), file=log)
    if is_notable(result):
        kept = case.with_name("kept") / f"{number}-{result.design}-{result.stage}-{result.kind}"
        case.rename(kept)
        output.progress(f"{result.outcome}: {kept}: {result.detail}")


def campaign(options: argparse.Namespace, kinds: list[Kind], count: int, results: list[Result]) -> None:
    """Adds to `results`, and goes on past `count` for the kinds that have had no fault yet."""
    targets = list(compiled(options, has_verilog=kinds[0].stage == "rtl"))
    if idle := plan.inapplicable(kinds, targets, options.seed):
        raise BenchError("no design takes " + ", ".join(f"{kind.name} at the stage {kind.stage}" for kind in idle))
    case, waiting, injected = options.work / "case", {kind.name for kind in kinds}, 0
    for fault in plan.faults(kinds, targets, options.seed):
        if injected >= count and fault.kind.name not in waiting:
            continue
        result = trial.attempt(fault, case, options.seed, options.timeout)
        record(result, len(results), case)
        results.append(result)
        if len(results) % PROGRESS_EVERY == 0:
            output.progress(f"{len(results)} faults tried")
        if result.outcome != Outcome.REFUSED:
            waiting.discard(fault.kind.name)
            injected += 1
        if injected >= count and not waiting:
            return
    if waiting:
        raise BenchError(f"every fault of these kinds was refused: {', '.join(sorted(waiting))}")
    raise BenchError(f"there are only {injected} distinct faults, not {count}")


def main() -> int:
    options = parse()
    options.tools, options.work = options.tools.resolve(), options.work.resolve()
    for name in ("designs", "kept"):
        shutil.rmtree(options.work / name, ignore_errors=True)
        (options.work / name).mkdir(parents=True)
    (options.work / "faults.jsonl").unlink(missing_ok=True)
    results: list[Result] = []
    problem = None
    try:
        for is_rtl, count in ((False, options.count), (True, options.rtl)):
            kinds = [kind for kind in plan.KINDS if kind.name in options.kind and (kind.stage == "rtl") == is_rtl]
            if kinds and count:
                campaign(options, kinds, count, results)
        if not results:
            raise BenchError("no fault was injected")
    except (BenchError, ToolError, OSError) as error:
        problem = error
    if results:
        report.show(results)
    if problem:
        output.progress(f"error: {problem}")
    return int(problem is not None or any(result.outcome in FAILURES for result in results))


if __name__ == "__main__":
    sys.exit(main())
