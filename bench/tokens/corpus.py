"""The pairs of `../shared/elastic`, read in place, and the verdict on one."""

import json
from dataclasses import dataclass
from pathlib import Path

from .. import process
from ..corpus import PROJECT, Json
from ..session import Session

DATA = PROJECT.parent / "shared/elastic"


@dataclass(frozen=True)
class Pair:
    family: str
    name: str
    source: Path
    graph: Path


@dataclass(frozen=True)
class Verdict:
    word: str
    seconds: float
    """Of the whole process."""
    worst: Json

    def reason(self) -> str:
        example = self.worst.get("counterexample", {})
        race = " overtakes ".join(example.get("race") or [])
        return str(self.worst.get("reason") or race or f"{example.get('output')} is wrong")


def pairs(session: Session) -> list[Pair]:
    found = [
        Pair("RipTide", own.parent.name, own.with_name("source.mlir"), own)
        for own in sorted(DATA.glob("riptide/*/graph.o2p"))
    ]
    found += [
        Pair("Wavelet", f"{own.parent.name}/{own.stem}", own.with_name("source.mlir"), own)
        for own in sorted(DATA.glob("wavelet/*/*.o2p"))
    ]
    for family, before, after in (
        ("CIRCT, lowering", "source", "handshake"),
        ("CIRCT, buffers", "handshake", "buffered"),
    ):
        folders = sorted(DATA.glob("circt/*"))
        found += [Pair(family, own.name, own / f"{before}.mlir", own / f"{after}.mlir") for own in folders]
    return [own for own in found if session.only in f"{own.family} {own.name}"]


def check(session: Session, source: Path, graph: Path, *options: str) -> Verdict:
    report = session.work / "report.json"
    run = process.run(session.tool, "check", source, graph, "--json", report, "--timeout", str(session.cap), *options)
    if run.expect(0, 1, 2, 3).status == 2:
        return Verdict("refused", run.seconds, {"reason": run.stderr.strip()})
    whole = json.loads(report.read_text())
    worst = next(own for own in whole["checks"] if own["verdict"] == whole["verdict"])
    return Verdict(whole["verdict"], run.seconds, worst)
