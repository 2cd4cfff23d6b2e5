"""The designs that take the faults: the examples at a small size, and the campaign's own sources."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .. import checker, corpus, examples
from ..session import BenchError
from . import tool

STAGES = ("dataflow", "mapped", "pipelined", "scheduled", "memory", "routed", "retimed", "bitstream", "rtl")
SOURCE, BITSTREAM, PORTS, ARCHITECTURE = "source.mlir", "design.bs", "design.io.json", "small.toml"
SMALL_ARRAY = corpus.PROJECT / "test-mlir/Inputs/small.toml"
ROWS, COLUMNS = 10, 36
"""Of an image. A row is longer than a register file, so line buffers still take memory tiles."""
MATRIX_SIDE = 8
"""A shorter loop would be unrolled."""


@dataclass(frozen=True)
class Design:
    name: str
    folder: Path
    """Holds the source and all its stages."""
    program: Path
    has_verilog: bool
    """Then it is compiled for the small array, and takes only the faults of the stage `rtl`."""

    @property
    def is_application(self) -> bool:
        return (self.folder / "memory.mlir").exists()

    def has(self, stage: str) -> bool:
        return self.has_verilog == (stage == "rtl") and (self.folder / file_of(stage)).exists()

    def lines(self, file: str) -> list[str]:
        return (self.folder / file).read_text().splitlines()

    def command(self, verb: str) -> list[str | Path]:
        return [self.program, verb, *(["--arch", ARCHITECTURE] if self.has_verilog else [])]


def file_of(stage: str) -> str:
    return BITSTREAM if stage in ("bitstream", "rtl") else f"{stage}.mlir"


def shrunk(name: str) -> str:
    if examples.is_image(name):
        return examples.resized(name, ROWS, COLUMNS)
    if name == "matmul":
        return examples.shrunk(name, MATRIX_SIDE)
    if name == "resnet":
        # 2 x 2 outputs, of as many channels.
        return re.sub(r"(?<![i\d])1[68](?!\d)", lambda side: str(int(side[0]) - 14), examples.text(name))
    return examples.text(name)


def sources(only: list[str]) -> dict[str, str]:
    found = {path.stem: shrunk(path.stem) for path in sorted(examples.FOLDER.glob("*.mlir"))}
    found |= {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("sources").glob("*.mlir"))}
    if unknown := set(only) - set(found):
        raise BenchError(f"no such design: {', '.join(sorted(unknown))}")
    return {name: text for name, text in found.items() if not only or name in only}


def build(design: Design, source: str) -> bool:
    """Compiles and proves it. False if it does not fit the small array."""
    folder = design.folder
    folder.mkdir(parents=True)
    (folder / SOURCE).write_text(source)
    if design.has_verilog:
        shutil.copy(SMALL_ARRAY, folder / ARCHITECTURE)
    statuses = (checker.PROVED, checker.BAD_INPUT) if design.has_verilog else (checker.PROVED,)
    options = " ".join(re.findall(r"^// compile with: (.*)", source, re.MULTILINE)).split()
    command = [*design.command("compile"), *options, SOURCE, "-o", "out"]
    if tool.run(folder, *command, statuses=statuses).status != checker.PROVED:
        return False
    for report in ("report.json", "report.html"):
        (folder / "out" / report).unlink()
    for path in (folder / "out").iterdir():
        path.rename(folder / path.name)
    (folder / "out").rmdir()
    if design.has_verilog:
        tool.run(folder, *design.command("rtl"), "-o", "rtl")
    return True
