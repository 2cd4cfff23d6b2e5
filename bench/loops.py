"""What it costs to prove upstream's passes on loops, with the plugin in stock mlir-opt."""

import json
import os
import statistics
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from . import examples, output, process
from .session import BenchError, Session

MLIR_OPT = Path(os.environ.get("MLIR_SYS_220_PREFIX", "/usr/lib/llvm-22")) / "bin/mlir-opt"
SIDES = (16, 128, 1024)
TILE = 8
"""Less than the smallest side, so that every size has several tiles."""
REPEATS = 5
RATIO = 2
PIPELINES = {
    "Scalar": "canonicalize,cse,sccp,arith-expand,int-range-optimizations",
    "Lowering": "lower-affine,convert-scf-to-cf",
    "Tiling": "func.func(affine-loop-tile{tile-size=32})",
    "Fusion": "func.func(affine-loop-fusion)",
    "Unrolling": "func.func(affine-loop-unroll{unroll-factor=2})",
    "Coalescing": "func.func(affine-loop-coalescing)",
    "Others": "func.func(affine-loop-invariant-code-motion,affine-scalrep,affine-loop-normalize)",
}
REORDERING = {"Tiling", "Fusion", "Others"}
"""These move loads past stores, so they are granted `noalias`. The others are proved for any overlap."""
MISCOMPILED = {("seidel", "Tiling")}
"""By LLVM 22.1.8."""
FAILING = {("syrk", "Scalar"), ("trisolv", "Scalar"), ("syrk", "Coalescing")}
"""Without the plugin too. int-range-optimizations crashes only in most runs, so one trial would not tell."""


@dataclass(frozen=True)
class Validated:
    run: process.Run
    verdict: str
    """The last that is not `proved`, if there is one."""
    seconds: float
    """Of the proofs of all the passes."""


def validate(session: Session, source: Path, pipeline: str, reorders: bool) -> Validated:
    report, plugin = session.work / "report.json", session.tool.with_name("libcgra_tv_plugin.so")
    report.unlink(missing_ok=True)
    options = f'pipeline="{pipeline}" allow-unknown timeout={session.cap} report={report} reproducer={session.work}'
    options += " assume=noalias" if reorders else ""
    passes = f"--pass-pipeline=builtin.module(tv-each{{{options}}})"
    run = process.run(MLIR_OPT, f"--load-pass-plugin={plugin}", passes, source)
    if not report.is_file():
        raise BenchError(run.describe())
    checks = json.loads(report.read_text())["checks"]
    verdict = next((check["verdict"] for check in reversed(checks) if check["verdict"] != "proved"), "proved")
    run.expect(1 if verdict == "refuted" else 0)
    return Validated(run, verdict, sum(check["seconds"] for check in checks))


def matmul(session: Session, title: str, pipeline: str, reorders: bool) -> None:
    sources = {side: examples.write(session, f"matmul-{side}", examples.shrunk("matmul", side)) for side in SIDES}
    runs: dict[int, list[Validated]] = {side: [] for side in SIDES}
    # The sizes take turns, so that a busy machine slows them alike.
    for _ in range(REPEATS):
        for side, source in sources.items():
            output.progress(f"loops: matmul, {side} x {side}")
            runs[side].append(validate(session, source, pipeline, reorders))
            if runs[side][-1].verdict != "proved":
                raise BenchError(f"not proved: {runs[side][-1].run.describe()}")
    proof = {side: statistics.median(done.seconds for done in runs[side]) for side in SIDES}
    whole = {side: statistics.median(done.run.seconds for done in runs[side]) for side in SIDES}
    output.paragraph(f"`matmul` {title}; medians of {REPEATS} runs.")
    rows = [[f"{side} x {side}", f"{proof[side] * 1000:.0f}", f"{whole[side] * 1000:.0f}"] for side in SIDES]
    output.table(["Matrices", "Proof (ms)", "Process (ms)"], rows)
    ratio = proof[SIDES[-1]] / proof[SIDES[0]]
    goal = f"side {SIDES[-1]} in at most {RATIO} times the time of side {SIDES[0]}"
    output.target(goal, ratio <= RATIO, f"{ratio:.2f} times")


def kernels(session: Session) -> None:
    sources = sorted(examples.FOLDER.glob("polybench/*.mlir")) + sorted(examples.FOLDER.glob("*.mlir"))
    rows: list[list[str]] = []
    verdicts: Counter[str] = Counter()
    for source in session.subset([source for source in sources if session.only in source.stem]):
        rows.append([source.stem])
        for name, pipeline in PIPELINES.items():
            if (source.stem, name) in FAILING:
                rows[-1].append("pass fails")
                continue
            done = validate(session, source, pipeline, name in REORDERING)
            if done.verdict == ("proved" if (source.stem, name) in MISCOMPILED else "refuted"):
                session.fail(f"{source.stem} is {done.verdict} under {pipeline}")
            output.progress(f"loops: {source.stem}, {name}: {done.verdict} in {done.seconds:.2f} s")
            verdicts[done.verdict] += 1
            rows[-1].append(f"{done.seconds * 1000:.0f}" if done.verdict == "proved" else done.verdict)
    output.paragraph(f"Milliseconds to prove all the passes of a column, with {session.cap} s for each.")
    output.table(["Kernel", *PIPELINES], rows)
    output.paragraph(f"{', '.join(f'{count} {verdict}' for verdict, count in verdicts.most_common())}.")


def run(session: Session) -> None:
    matmul(session, f"in tiles of {TILE}", f"func.func(affine-loop-tile{{tile-size={TILE}}})", reorders=True)
    matmul(session, "unrolled and lowered", f"{PIPELINES['Unrolling']},{PIPELINES['Lowering']}", reorders=False)
    kernels(session)
