"""The applications in `examples/`, at their own size or another, and their compilation."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from . import checker, corpus, process
from .session import BenchError, Session

FOLDER = corpus.PROJECT / "examples"
SIDE = 64
"""Of the input of every image example."""
MATRIX_SIDE = 32


@dataclass(frozen=True)
class Compiled:
    run: process.Run
    folder: Path
    figures: dict[str, Any]
    """The report's entry under `kernels`."""
    seconds: dict[str, float]
    """Of each stage's proof."""


def applications(only: str) -> list[str]:
    return [
        path.stem for path in sorted(FOLDER.glob("*.mlir")) if only in path.stem and "affine.for" in path.read_text()
    ]


def text(name: str) -> str:
    return (FOLDER / f"{name}.mlir").read_text()


def is_image(name: str) -> bool:
    return f"memref<{SIDE}x{SIDE}x" in text(name)


def scaled(extent: str, side: int) -> int:
    """An extent is twice, once or half the input's side, less a border. Smaller ones belong to tables."""
    for old, new in ((SIDE // 2, side // 2), (SIDE, side), (SIDE * 2, side * 2)):
        if old - SIDE // 8 < int(extent) <= old:
            return new - (old - int(extent))
    return int(extent)


def resized(name: str, rows: int, columns: int) -> str:
    """The text of an image example, for an input of this size."""
    sides = {"y": rows, "x": columns}
    shaped = re.sub(
        r"memref<(\d+)x(\d+)x", lambda m: f"memref<{scaled(m[1], rows)}x{scaled(m[2], columns)}x", text(name)
    )
    return re.sub(r"(affine\.for %([yx]) = 0 to )(\d+)", lambda m: f"{m[1]}{scaled(m[3], sides[m[2]])}", shaped)


def shrunk(name: str, side: int) -> str:
    """An image example or matmul, for square inputs."""
    return resized(name, side, side) if is_image(name) else text(name).replace(str(MATRIX_SIDE), str(side))


def write(session: Session, label: str, source: str) -> Path:
    path = session.work / f"{label}.mlir"
    path.write_text(source)
    return path


def compile_proved(session: Session, source: Path, *options: str) -> Compiled:
    folder = source.with_suffix("")
    # No run pays for moving an earlier one's files.
    shutil.rmtree(folder, ignore_errors=True)
    run = process.run(session.tool, "compile", *options, source, "-o", folder).expect(checker.PROVED)
    report = corpus.load(folder / "report.json")
    if {check["verdict"] for check in report["checks"]} != {"proved"}:
        raise BenchError(f"not every stage in {folder / 'report.json'} is proved")
    (figures,) = report["kernels"]
    return Compiled(run, folder, figures, {check["stage"]: check["seconds"] for check in report["checks"]})


def check_proved(session: Session, before: Path, after: Path) -> process.Run:
    report = checker.check(session, before, after)
    if set(report.verdicts.values()) != {"proved"}:
        raise BenchError(f"not proved: {report.run.describe()}")
    return report.run.expect(checker.PROVED)
