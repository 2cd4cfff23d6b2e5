"""The memory stage's proof, beside Bitwuzla on the same design unrolled over its frame."""

import math
import re
import signal
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from . import checker, examples, machine, output, process, solvers, unrolled
from .session import BenchError, Session

APPLICATIONS = ("gaussian", "harris", "maxpool", "matmul")
LARGER = (("gaussian", 128), ("gaussian", 256))
CONTROL_SIDE = 16
REPEATS = 5
MIN_SPEEDUP = 100
ALARMED = 128 + signal.SIGALRM


@dataclass(frozen=True)
class Attempt:
    result: str
    """`unsat`, `sat` or, at the cap, `unknown`."""
    solving: float
    total: float
    """With reading the file. At the cap, both times are the cap."""

    def show(self, figure: float, digits: int) -> str:
        return f"{'> ' * (self.result == 'unknown')}{figure:.{digits}f}"


def solve(session: Session, scheduled: Path, memory: Path, cap: int, *, folds: bool) -> tuple[unrolled.Size, Attempt]:
    query = session.work / "unrolled.smt2"
    size = unrolled.write(scheduled, memory, query, folds=folds)
    run = process.run(*solvers.BITWUZLA, query, str(cap)).expect(0, ALARMED)
    if run.status == ALARMED:
        return size, Attempt("unknown", cap, cap)
    result, total, solving = run.stdout.split()
    if result == "unknown":
        raise BenchError(f"Bitwuzla gave up before the cap: {run.describe()}")
    return size, Attempt(result, float(solving), float(total))


def control(session: Session, name: str) -> list[object]:
    """Shows that the unrolling can fail: on a small frame, the first memory is read one cycle late."""
    source = examples.write(session, f"{name}-small", examples.shrunk(name, CONTROL_SIDE))
    folder = examples.compile_proved(session, source).folder
    scheduled, right, late = (folder / f"{stem}.mlir" for stem in ("scheduled", "memory", "late"))
    late.write_text(re.sub(r"(?<=read_cycle = )\d+", lambda m: str(int(m[0]) + 1), right.read_text(), count=1))
    row: list[object] = [name]
    for memory, expected in ((right, ["proved", "unsat", "unsat"]), (late, ["refuted", "sat", "sat"])):
        found = list(checker.check(session, scheduled, memory).verdicts.values())
        found += [solve(session, scheduled, memory, session.unroll_cap, folds=f)[1].result for f in (False, True)]
        if found != expected:
            session.fail(f"{memory} gives {found}, not {expected}")
        row.append(", ".join(found))
    return row


def compare(session: Session, label: str, source: Path) -> tuple[list[object], float]:
    """A row, and how many times as long as our proof Bitwuzla takes with the counters."""
    output.progress(f"unrolling: {label}")
    compiled = [examples.compile_proved(session, source) for _ in range(REPEATS)]
    scheduled, memory = (compiled[0].folder / f"{stage}.mlir" for stage in ("scheduled", "memory"))
    proof = median(one.seconds["memory"] for one in compiled)
    whole = median(examples.check_proved(session, scheduled, memory).seconds for _ in range(REPEATS))
    cap = max(session.unroll_cap, math.ceil(MIN_SPEEDUP * whole))
    size, stepped = solve(session, scheduled, memory, cap, folds=False)
    _, folded = solve(session, scheduled, memory, cap, folds=True)
    if "sat" in (stepped.result, folded.result):
        raise BenchError(f"the unrolling of {memory} is sat, but cgra-tv proves it")
    row: list[object] = [label, size.cycles, size.claims]
    for ours, theirs in ((proof, stepped.solving), (whole, stepped.total)):
        row += [f"{ours:.3f}", stepped.show(theirs, 2), stepped.show(theirs / ours, 1)]
    return [*row, folded.show(folded.solving, 2)], stepped.solving / proof


def run(session: Session) -> None:
    names = session.subset([name for name in APPLICATIONS if session.only in name])
    output.progress("unrolling: the small frames")
    controls = [control(session, name) for name in names]
    output.paragraph(
        f"At {CONTROL_SIDE} x {CONTROL_SIDE}: cgra-tv, then Bitwuzla with counters, then Bitwuzla with them folded."
    )
    output.table(["Application", "As compiled", "With a read one cycle late"], controls)

    own = {name: compare(session, name, examples.write(session, name, examples.text(name))) for name in names}
    rows = [row for row, _ in own.values()]
    for name, side in LARGER:
        if name in names and not session.limit:
            source = examples.write(session, f"{name}-{side}", examples.resized(name, side, side))
            rows.append(compare(session, f"{name}, {side} x {side}", source)[0])
    version = machine.version(*solvers.BITWUZLA, "--version")
    output.paragraph(f"Our times are medians of {REPEATS}, and those of Bitwuzla {version} are of one run.")
    alone = ["Our proof (s)", "Bitwuzla solving (s)", "Ratio"]
    whole = ["Our process (s)", "Bitwuzla with reading (s)", "Ratio"]
    output.table(["Application", "Cycles", "Claims", *alone, *whole, "Solving, counters folded (s)"], rows)
    if ratios := [ratio for name, (_, ratio) in own.items() if examples.is_image(name)]:
        goal = f"{MIN_SPEEDUP} times as fast at {examples.SIDE} x {examples.SIDE}"
        output.target(goal, min(ratios) >= MIN_SPEEDUP, f"the ratios are {min(ratios):.1f} to {max(ratios):.1f}")
