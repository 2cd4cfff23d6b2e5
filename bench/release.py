"""The slow paths, beside an earlier build on the same machine."""

import shutil
import statistics
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from . import checker, examples, loops, output, process, rtl
from .session import Session

APPLICATION = "harris"
REPEATS = 3
"""A job is run this often, until it has taken the cap."""

Job = Callable[[], process.Run]


def verilog(session: Session, source: Path, case: rtl.Case) -> Job:
    """Each build proves the bitstream and the Verilog that it writes itself."""
    folder, bitstream = session.work / "rtl", examples.compile_proved(session, source).folder / "design.bs"
    shutil.rmtree(folder, ignore_errors=True)
    process.run(session.tool, "rtl", "-o", folder).expect(0)
    return partial(rtl.check, session, source, bitstream, folder, case)


def unrolling(session: Session, source: Path) -> Job:
    after, pipeline = source.with_stem("unrolled"), f"--pass-pipeline=builtin.module({loops.PIPELINES['Unrolling']})"
    process.run(loops.MLIR_OPT, source, pipeline, "-o", after).expect(0)
    return lambda: checker.check(session, source, after).run.expect(checker.PROVED)


JOBS: dict[str, tuple[Callable[[Session, Path], Job], int]] = {
    "Verilog, cold": (partial(verilog, case=rtl.COLD), 4),
    "Verilog with a fault, cold": (partial(verilog, case=rtl.FAULTY), 5),
    "`affine-loop-unroll`": (unrolling, 10),
}
"""With how many times as fast as release 0.1.0 each should be."""


def seconds(session: Session, prepare: Callable[[Session, Path], Job]) -> float:
    job, times = prepare(session, examples.write(session, APPLICATION, examples.text(APPLICATION))), list[float]()
    while len(times) < REPEATS and sum(times) < session.cap:
        times.append(job().seconds)
    return statistics.median(times)


def run(session: Session) -> None:
    if session.baseline is None:
        output.paragraph("Skipped: no `--baseline` is given.")
        return
    builds = replace(session, tool=session.baseline), session
    names = session.subset([name for name in JOBS if session.only in name])
    rows = {name: [seconds(build, JOBS[name][0]) for build in builds] for name in names}
    output.paragraph(f"Whole processes on {APPLICATION}; medians of up to {REPEATS} runs.")
    output.table(
        ["Check", "Baseline (s)", "Now (s)", "Ratio"],
        ([name, f"{old:.2f}", f"{new:.2f}", f"{old / new:.1f}"] for name, (old, new) in rows.items()),
    )
    for name, (old, new) in rows.items():
        output.target(f"{name}, {JOBS[name][1]} times as fast", old >= JOBS[name][1] * new, f"{old / new:.1f} times")
