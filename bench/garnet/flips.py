"""Seeded flips of one bit of a bitstream. Verilator judges each, and none that changes an output may be proved."""

import random
import subprocess
from collections import Counter
from pathlib import Path

from .. import checker, output
from ..session import BenchError, Session
from . import corpus, simulator

FLIPS = 500
FRAMES = {"pointwise": 4110, "conv_1_2": 4110, "conv_3_3": 4110, "cascade": 4110, "gaussian": 6350, "up_sample": 16420}
"""For each build, the cycles until its last output has left, and a few more."""
VERDICTS = {checker.PROVED: "proved", checker.REFUTED: "refuted", checker.UNDECIDED: "unknown"}


class Judge:
    def __init__(self, program: Path, folder: Path, cycles: int) -> None:
        rows = (line.split() for line in (folder / "design.place").read_text().splitlines())
        columns = [row[1] for row in rows if row[0].startswith("io16_") and row[-1].startswith("#I")]
        self.command = [str(program), str(folder / "design.bs"), str(cycles), *columns]
        self.expected = subprocess.run(self.command, capture_output=True, text=True, check=True).stdout.splitlines()
        if not any(word != "-" for line in self.expected for word in line.split()):
            raise BenchError(f"Verilator gives no output of {folder.name} in {cycles} cycles")

    def differs(self) -> bool:
        """Stops at the first difference. A loop that does not settle ends the simulation, which is one too."""
        with subprocess.Popen(self.command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as running:
            assert running.stdout is not None
            is_same = all(running.stdout.readline() == line + "\n" for line in self.expected)
            running.kill()
        return not is_same


def flipped(lines: list[str], line: int, bit: int) -> str:
    write = int(lines[line].replace(" ", ""), 16) ^ 1 << bit
    return "\n".join([*lines[:line], f"{write >> 32:08X} {write & 0xFFFFFFFF:08X}", *lines[line + 1 :]]) + "\n"


def run(session: Session) -> None:
    rtl = corpus.verilog()
    if rtl is None:
        output.paragraph(f"Skipped: it needs `../shared/garnet`, and `{corpus.VARIABLE}`.")
        return
    program, names, rows = simulator.build(rtl, session.work / "verilator"), session.subset(list(FRAMES)), []
    for number, name in enumerate(names):
        folder, chance = corpus.copy_of(session, name), random.Random(f"{session.seed} {name}")
        lines = (folder / "design.bs").read_text().splitlines()
        judge = Judge(program, folder, min(FRAMES[name], session.judged_cycles))
        counts: Counter[tuple[bool, str]] = Counter()
        for _ in range(number, min(FLIPS, session.mutants), len(names)):
            line, bit = chance.randrange(len(lines)), chance.randrange(64)
            (folder / "design.bs").write_text(flipped(lines, line, bit))
            outcome = judge.differs(), VERDICTS[corpus.check(session, rtl, folder).expect(*VERDICTS).status]
            output.progress(f"garnet-flips: {name}, line {line + 1}, bit {bit}: {outcome}")
            if outcome == (True, "proved"):
                session.fail(f"bit {bit} of line {line + 1} of {name} changes an output, and is proved")
            counts[outcome] += 1
        cells = [counts[differs, verdict] for differs in (True, False) for verdict in VERDICTS.values()]
        rows.append([name, len(judge.expected), *cells])
    header = [f"{judged}: {verdict}" for judged in ("Differs", "Same") for verdict in VERDICTS.values()]
    output.table(["Build", "Cycles judged", *header], rows)
