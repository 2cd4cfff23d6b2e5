"""Where the Verilog and the builds are."""

import os
import shutil
from pathlib import Path

from .. import corpus, process
from ..session import BenchError, Session

VARIABLE = "CGRA_TV_GARNET"
BUILDS = corpus.PROJECT.parent / "shared/garnet/onyx"
SOURCES = {
    "pointwise": None,
    "conv_1_2": None,
    "conv_3_3": "conv_3_3",
    "cascade": "cascade",
    "gaussian": "vah_gaussian",
    "up_sample": "up_sample",
    "resnet_simple": "resnet_simple",
}
"""For each build that is right, its source in `examples/aha`."""


def verilog() -> Path | None:
    """The folder that holds `garnet.v`. It is not part of the project."""
    folder = os.environ.get(VARIABLE)
    if folder and not (Path(folder) / "garnet.v").is_file():
        raise BenchError(f"{VARIABLE} names {folder}, which has no garnet.v")
    return Path(folder).resolve() if folder and BUILDS.is_dir() else None


def copy_of(session: Session, build: str) -> Path:
    folder = session.work / build
    folder.mkdir(exist_ok=True)
    for path in (BUILDS / build).iterdir():
        shutil.copyfile(path, folder / path.name)
    return folder


def check(session: Session, rtl: Path, *sides: Path) -> process.Run:
    """With a cache in the work folder. The report is `report.json` there."""
    options = ("--rtl", rtl, "--json", session.work / "report.json", "--vcd", session.work / "failure.vcd")
    cache = f"CGRA_TV_CACHE={session.work / 'cache'}"
    return process.run_tree("env", cache, session.tool, "check", *sides, *options, cap=600)
