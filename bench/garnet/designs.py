"""The builds, the memories of `lake`, and edits to the Verilog."""

import re
import shutil
from collections import Counter
from pathlib import Path

from .. import checker, output, process
from ..corpus import PROJECT, load
from ..session import BenchError, Session
from . import corpus

MAX_COLD_SECONDS, MAX_WARM_SECONDS, MAX_MEGABYTES = 60, 5, 2000
EDITED_BUILD = "conv_3_3"
EDITS = {
    "PEGEN_coreir_mul": (r"in0 \* in1", "in0 * in1 + (in0[15:0] == 16'h1234)"),
    "SB_ID0_5TRACKS_B16_PE": (r"(MUX_SB_T0_EAST_SB_OUT_B16_I\[2\] = WIRE_SB_)T4", r"\1T3"),
    "addr_gen_6_9": (r"current_addr \+ strides", "current_addr - strides"),
}
"""By the module that is edited, and that must be blamed."""


def builds(session: Session, rtl: Path) -> None:
    rows = []
    cold: list[process.Run] = []
    warm: list[process.Run] = []
    for name in session.subset(list(corpus.SOURCES)):
        output.progress(f"garnet: {name}")
        source = [PROJECT / f"examples/aha/{stem}.mlir" for stem in [corpus.SOURCES[name]] if stem]
        shutil.rmtree(session.work / "cache", ignore_errors=True)
        for runs in (cold, warm):
            runs.append(corpus.check(session, rtl, *source, corpus.BUILDS / name).expect(checker.PROVED))
        figures = (f"{cold[-1].seconds:.2f}", f"{cold[-1].megabytes:.0f}", f"{warm[-1].seconds:.2f}")
        rows.append([name, "yes" if source else "no", *figures, f"{warm[-1].megabytes:.0f}"])
    corpus.check(session, rtl, corpus.BUILDS / "pointwise_skewed").expect(checker.REFUTED)
    output.table(["Build", "From its source", "Cold (s)", "Cold (MB)", "Warm (s)", "Warm (MB)"], rows)
    for label, runs, limit in (("cold", cold, MAX_COLD_SECONDS), ("warm", warm, MAX_WARM_SECONDS)):
        slowest = max(one.seconds for one in runs)
        output.target(f"under {limit} s {label}", slowest < limit, f"at most {slowest:.2f} s")
    peak = max(one.megabytes for one in cold + warm)
    output.target(f"under {MAX_MEGABYTES} MB", peak < MAX_MEGABYTES, f"at most {peak:.0f} MB")


def edits(session: Session, rtl: Path) -> None:
    text, folder, rows = (rtl / "garnet.v").read_text(), session.work / "edited", []
    folder.mkdir()
    for module, (old, new) in EDITS.items():
        start = text.index(f"module {module} ")
        edited, count = re.subn(old, new, text[start:], count=1)
        if not count:
            raise BenchError(f"{module} has no `{old}` to edit")
        (folder / "garnet.v").write_text(text[:start] + edited)
        run = corpus.check(session, folder, corpus.BUILDS / EDITED_BUILD).expect(checker.REFUTED)
        blamed = load(session.work / "report.json")["checks"][-1]["counterexample"].get("module")
        if blamed != module:
            session.fail(f"an edit to {module} is blamed on {blamed}")
        rows.append([f"`{module}`", f"`{blamed}`", f"{run.seconds:.2f}"])
    output.table(["Edited", "Blamed", "Cold (s)"], rows)


def memories(session: Session, rtl: Path) -> None:
    verdicts: Counter[str] = Counter()
    others, seconds = [], 0.0
    for path in session.subset(sorted((corpus.BUILDS / "lake").glob("*.json"))):
        run = corpus.check(session, rtl, path).expect(checker.PROVED, checker.REFUTED, checker.UNDECIDED)
        checks, seconds = load(session.work / "report.json")["checks"], seconds + run.seconds
        verdicts.update(check["verdict"] for check in checks)
        others += [
            [path.stem, check["name"][-40:], check["verdict"]] for check in checks if check["verdict"] != "proved"
        ]
    counts = ", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common())
    output.paragraph(f"Of the {verdicts.total()} memories of `lake`: {counts}, in {seconds:.1f} s together.")
    output.table(["Schedule", "Memory", "Verdict"], others)


def run(session: Session) -> None:
    rtl = corpus.verilog()
    if rtl is None:
        output.paragraph(f"Skipped: it needs `../shared/garnet`, and `{corpus.VARIABLE}`.")
        return
    for part in (builds, edits, memories):
        part(session, rtl)
