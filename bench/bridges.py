"""The example bridges with two back ends, the serial units, and a vector add by lanes beside one query."""

import json
import statistics
from collections.abc import Sequence
from pathlib import Path

from . import checker, corpus, output, process
from .corpus import Json
from .session import BenchError, Session

EXAMPLES = corpus.PROJECT / "examples/bridges"
TRACES = corpus.PROJECT.parent / "shared/isla"
BACKENDS = ("auto", "abc")
# ABC cannot prove products of halves, and takes a process for each of the other units' many steps.
SERIAL = ("cva6-divider", "ibex-multdiv-fast", "ibex-multdiv-slow")
SERIAL_TIMEOUT = 300
PROOFS = 141
SECONDS = 20
WIDTHS = (256, 4096)
ELEMENTS = (8, 64)
REPEATS = 3


def bridge(session: Session, file: Path, backends: Sequence[str], *more: str) -> tuple[process.Run, list[Json]]:
    chosen = (f"--backend={name}" for name in backends)
    done = process.run(session.tool, "bridge", file, "-o", session.work, *chosen, *more)
    done.expect(checker.PROVED, checker.UNDECIDED)
    return done, corpus.load(session.work / "report.json")["checks"]


def figures(checks: list[Json]) -> list[float]:
    """Proofs, those with a question, the time to build the questions, and that of each back end."""
    solving = [sum(check["backends"][at]["seconds"] for check in checks) for at in range(len(BACKENDS))]
    asked = sum(check["backends"][-1]["questions"] > 0 for check in checks)
    return [len(checks), asked, sum(check["seconds"] for check in checks) - sum(solving), *solving]


def chosen_files(session: Session, is_serial: bool) -> list[Path]:
    files = [file for file in sorted(EXAMPLES.glob("*/bridge.toml")) if session.only in str(file)]
    return [file for file in session.subset(files) if (file.parent.name in SERIAL) == is_serial]


def serial_units(session: Session) -> None:
    rows = []
    for file in chosen_files(session, is_serial=True):
        output.progress(f"bridges: {file.parent.name}")
        granted = ["--assume=synthesis"] if file.parent.name == "ibex-multdiv-fast" else []
        done, checks = bridge(session, file, BACKENDS[:1], f"--timeout={SERIAL_TIMEOUT}", *granted)
        proved = sum(check["verdict"] == "proved" for check in checks)
        times = [check["seconds"] for check in checks]
        seconds = (f"{time:.2f}" for time in (min(times), max(times), done.seconds))
        rows.append([f"`{file.parent.name}`", f"{proved} of {len(checks)}", *seconds])
    if rows:
        output.paragraph("Seconds to prove the serial multipliers and dividers.")
        output.table(["Bridge", "Proved", "Quickest", "Slowest", "Command"], rows)


def all_bridges(session: Session) -> None:
    rows = {}
    for file in chosen_files(session, is_serial=False):
        output.progress(f"bridges: {file.parent.name}")
        done, checks = bridge(session, file, BACKENDS)
        done.expect(checker.PROVED)
        rows[f"`{file.parent.name}`"] = [*figures(checks), done.seconds]
    if not rows:
        return
    totals = rows["All"] = [sum(column) for column in zip(*rows.values(), strict=True)]
    output.paragraph("Seconds, summed over instructions that run side by side. The command's time includes Yosys.")
    output.table(
        ["Bridge", "Proofs", "With a question", "Building", *(f"`{name}`" for name in BACKENDS), "Command"],
        [[name, *row[:2], *(f"{seconds:.2f}" for seconds in row[2:])] for name, row in rows.items()],
    )
    proofs, asked, building, solving, checking, _ = totals
    output.target(f"{PROOFS} proofs, each cross-checked", asked >= PROOFS, f"{proofs}, of which {asked} had a question")
    found = f"{building + solving:.1f} s, and {checking:.1f} s more to cross-check"
    output.target(f"solved in under {SECONDS} s", building + solving < SECONDS, found)


def solving_time(session: Session, file: Path, element: int, backend: str, is_whole: bool) -> str:
    options = [f"--instruction=vadd.e{element}", f"--timeout={session.unroll_cap}", *["--whole"] * is_whole]
    times: list[float] = []
    while len(times) < REPEATS and sum(times) < session.cap:
        _, (check,) = bridge(session, file, [backend], *options)
        if check["verdict"] != "proved" and is_whole:
            return f"over {session.unroll_cap}"
        if check["verdict"] != "proved":
            raise BenchError(f"vadd.e{element} of {file} is not proved by lanes with {backend}")
        times.append(check["backends"][0]["seconds"])
    return f"{statistics.median(times):.3f}"


def vector_add(session: Session) -> None:
    rows = []
    for width in session.subset(WIDTHS):
        output.progress(f"bridges: a vector of {width} bits")
        file, base = session.work / "vector.toml", json.dumps(str(EXAMPLES / "vector-adder/bridge.toml"))
        file.write_text(f"version = 1\nextends = {base}\nimplementation.parameters.VLEN = {width}\n")
        for element in ELEMENTS:
            ways = [(backend, is_whole) for backend in ("z3", "abc") for is_whole in (False, True)]
            rows.append([width, width // element, *(solving_time(session, file, element, *way) for way in ways)])
    output.paragraph(
        f"Seconds to prove a masked vector add, without reading the Verilog; medians of up to {REPEATS} runs."
    )
    output.table(["Bits", "Lanes", "Z3, by lanes", "Z3, one query", "ABC, by lanes", "ABC, one query"], rows)


def run(session: Session) -> None:
    if not TRACES.is_dir():
        output.paragraph("Skipped: `../shared/isla` is absent.")
        return
    all_bridges(session)
    serial_units(session)
    vector_add(session)
