"""Hard arithmetic identities, each proved and with a rare slip refuted, beside general solvers on the same queries."""

from pathlib import Path

from . import checker, output, process, solvers
from .identity_pairs import IDENTITIES, Identity
from .identity_words import function
from .session import Session

WIDTHS = (16, 32, 64)


def write(folder: Path, identity: Identity, width: int) -> list[Path]:
    """The earlier function, the later one, and the later one with a slip."""
    folder.mkdir(parents=True)
    sides = {"before": (identity.before, False), "after": (identity.after, False), "slip": (identity.after, True)}
    for name, (side, slip) in sides.items():
        (folder / f"{name}.mlir").write_text(function(side, identity.arguments, width, slip))
    return [folder / f"{name}.mlir" for name in sides]


def measure_ours(session: Session, before: Path, after: Path, expected: int) -> float | None:
    """The seconds of the whole process, or `None` for any other verdict."""
    run = checker.check(session, before, after, "--timeout", str(session.cap)).run
    if run.status == expected:
        return run.seconds
    session.fail(f"{after.parent.name}/{after.name}: status {run.status}, and not {expected}")
    return None


def measure_peer(session: Session, solver: solvers.Solver, query: Path) -> float | None:
    """The seconds, or `None` if it is left open."""
    answer = solver.solve(query, session.cap)
    if answer.result == "sat":
        session.fail(f"{solver.name} answers sat on {query}, which is an identity")
    return answer.seconds if answer.result == "unsat" else None


def emit(session: Session, before: Path, after: Path) -> Path:
    """The pair's whole miter. This run is not timed."""
    folder = before.with_name("queries")
    arguments = "check", before, after, "--timeout", str(session.cap), "--emit", folder
    process.run(session.tool, *arguments).expect(checker.PROVED, checker.UNDECIDED)
    return folder / "f.smt2"


def run(session: Session) -> None:
    wanted = tuple(peer for peer in session.peers if peer != "smt")
    peers = [solver for solver in solvers.installed() if solver.name.lower().startswith(wanted)] if wanted else []
    named = [(f"{identity.name}-{width}", identity, width) for identity in IDENTITIES for width in WIDTHS]
    rows: dict[str, list[float | None]] = {}
    for name, identity, width in session.subset([entry for entry in named if session.only in entry[0]]):
        output.progress(f"identities: {name}")
        before, after, slip = write(session.work / name, identity, width)
        query = emit(session, before, after)
        rows[name] = [
            measure_ours(session, before, after, checker.PROVED),
            measure_ours(session, before, slip, checker.REFUTED),
            *(measure_peer(session, solver, query) for solver in peers),
        ]

    names = ["`cgra-tv check`", "`cgra-tv check`, refuting the slip", *(solver.name for solver in peers)]
    output.paragraph(
        f"{len(rows)} identities, in seconds. Ours are whole processes. Each query has {session.cap} s, and a dash is "
        "no answer in that time. A slip shows on one input in 2^32, or on one alone where there are fewer."
    )
    output.table(
        ["Identity", *names],
        ([name, *("-" if own is None else f"{own:.2f}" for own in row)] for name, row in rows.items()),
    )
    columns = [[own for own in column if own is not None] for column in zip(*rows.values(), strict=True)]
    output.table(
        ["Prover", "Decided", "In under 1 s", "Slowest decided (s)"],
        (
            [name, len(times), sum(own < 1 for own in times), f"{max(times):.2f}" if times else "-"]
            for name, times in zip(names, columns, strict=True)
        ),
    )
