"""Runs `cgra-tv check` and reads its report."""

import json
from dataclasses import dataclass
from pathlib import Path

from . import process
from .session import Session

PROVED, REFUTED, BAD_INPUT, UNDECIDED = range(4)


@dataclass(frozen=True)
class Report:
    run: process.Run
    verdicts: dict[str, str]
    """By kernel. Empty if the input was refused."""
    seconds: dict[str, float]


def check(session: Session, *arguments: str | Path) -> Report:
    path = session.work / "report.json"
    path.unlink(missing_ok=True)
    run = process.run(session.tool, "check", *arguments, "--json", path)
    run.expect(PROVED, REFUTED, BAD_INPUT, UNDECIDED)
    checks = [] if run.status == BAD_INPUT else json.loads(path.read_text())["checks"]
    return Report(run, {c["name"]: c["verdict"] for c in checks}, {c["name"]: c["seconds"] for c in checks})
