"""Puts one fault to the checker and to the judge, and classifies what they say."""

import difflib
import shutil
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any

from .. import checker, corpus
from ..fuzz_tools import ToolError
from . import simulation, tool
from .designs import SOURCE, file_of
from .plan import Fault
from .simulation import Effect

STATUSES = {"proved": checker.PROVED, "refuted": checker.REFUTED}
RTL_TIMEOUT_FACTOR = 10


class Outcome(StrEnum):
    COUNTEREXAMPLE = "Counterexample"
    RULE = "Rule"
    UNSEEN = "Refuted, no change seen"
    UNKNOWN_CHANGED = "Unknown, changed"
    UNKNOWN_SAME = "Unknown, unchanged"
    HARMLESS = "Proved, unchanged"
    FALSE_PROOF = "False proof"
    WRONG_BLAME = "Wrong blame"
    CRASH = "Crash"
    REFUSED = "Refused"


REFUTATIONS = (Outcome.COUNTEREXAMPLE, Outcome.RULE, Outcome.UNSEEN)
FAILURES = (Outcome.FALSE_PROOF, Outcome.WRONG_BLAME, Outcome.CRASH)


@dataclass(frozen=True)
class Result:
    stage: str
    kind: str
    design: str
    outcome: Outcome
    detail: str
    effect: Effect | None = None
    cpu_seconds: float = 0
    """Of the whole `check` process."""
    stage_seconds: float = 0
    """Of the stage's own check, from the report."""
    has_counterexample: bool = False


def inject(fault: Fault, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(fault.design.folder, folder)
    difference: list[str] = []
    for file, text in fault.files.items():
        (folder / file).write_text(text)
        difference += difflib.unified_diff(fault.design.lines(file), text.splitlines(), file, file, n=0, lineterm="")
    (folder / "fault.diff").write_text("\n".join(difference) + "\n")


def check(fault: Fault, folder: Path, timeout: float) -> tool.Done:
    """From the source to the faulty file. One that only lay beside the later file would be passed over."""
    design, stage = fault.design, fault.kind.stage
    options = ["--json", "report.json", "--timeout", f"{timeout * (RTL_TIMEOUT_FACTOR if stage == 'rtl' else 1):g}"]
    if stage == "rtl":
        options += ["--rtl", "rtl", "--vcd", "rtl.vcd"]
    statuses = (checker.PROVED, checker.REFUTED, checker.BAD_INPUT, checker.UNDECIDED)
    done = tool.run(folder, *design.command("check"), SOURCE, file_of(stage), *options, statuses=statuses)
    (folder / "check.txt").write_text(f"$ {done.command}\n{done.stdout}{done.stderr}")
    return done


def deciding(done: tool.Done, folder: Path, stage: str) -> dict[str, Any]:
    """The first link that fails, up to the fault's own."""
    if not (folder / "report.json").exists():
        raise ToolError(f"`{done.command}` wrote no report")
    report = corpus.load(folder / "report.json")
    if done.status != STATUSES.get(report["verdict"], checker.UNDECIDED):
        raise ToolError(f"`{done.command}` exited with {done.status}, but reports {report['verdict']}")
    links: list[dict[str, Any]] = report["checks"]
    for link in links:
        if link["verdict"] != "proved" or link["stage"] == stage:
            return link
    raise ToolError(f"`{done.command}` proved its links without the stage {stage}")


def classify(link: dict[str, Any], stage: str, effect: Effect) -> Outcome:
    is_same = effect == Effect.SAME
    if link["stage"] != stage:
        return Outcome.WRONG_BLAME
    if link["verdict"] == "proved":
        return Outcome.HARMLESS if is_same else Outcome.FALSE_PROOF
    if link["verdict"] != "refuted":
        return Outcome.UNKNOWN_SAME if is_same else Outcome.UNKNOWN_CHANGED
    if is_same:
        return Outcome.UNSEEN
    return Outcome.COUNTEREXAMPLE if has_counterexample(link) else Outcome.RULE


def has_counterexample(link: dict[str, Any]) -> bool:
    """Whether it names a wrong value, and not only a rule."""
    return any(link.get("counterexample", {}).get(key) is not None for key in ("output", "arrived"))


def attempt(fault: Fault, folder: Path, seed: int, timeout: float) -> Result:
    """Leaves the faulty files in `folder`, with `fault.diff` and `check.txt`."""
    design, stage = fault.design, fault.kind.stage
    names = (stage, fault.kind.name, design.name)
    simulation.calibrate(design, stage, seed)
    inject(fault, folder)
    try:
        done = check(fault, folder, timeout)
        if done.status == checker.BAD_INPUT:
            return Result(*names, Outcome.REFUSED, done.stderr.strip().partition("\n")[0])
        link = deciding(done, folder, stage)
        effect = simulation.judge(design, stage, folder, seed)
    except ToolError as error:
        (folder / "crash.txt").write_text(f"{error}\n")
        return Result(*names, Outcome.CRASH, str(error)[-600:])
    detail = f"{link['verdict']} at {link['stage']}: {link.get('reason', '')}".removesuffix(": ")
    figures = (done.cpu_seconds, link["seconds"], has_counterexample(link))
    return Result(*names, classify(link, stage, effect), detail, effect, *figures)
