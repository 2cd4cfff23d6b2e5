"""Hard arithmetic identities, each proved and with a rare slip refuted, beside general solvers on the same queries."""

import statistics
from pathlib import Path

from . import checker, output, process, solvers
from .identity_pairs import IDENTITIES, Identity
from .identity_variants import VARIANTS
from .identity_words import function
from .session import Session

WIDTHS = (16, 32, 64)
TIMEOUT = "20"
"""Ours. It is of the wall clock, so it is generous."""
SECONDS = 1
REFINES = "; obligation: the later run refines the earlier"


def write(folder: Path, identity: Identity, width: int) -> list[Path]:
    """The earlier function, the later one, and the later one with a slip."""
    folder.mkdir(parents=True)
    sides = {"before": (identity.before, False), "after": (identity.after, False), "slip": (identity.after, True)}
    for name, (side, slip) in sides.items():
        (folder / f"{name}.mlir").write_text(function(side, identity.arguments, width, slip))
    return [folder / f"{name}.mlir" for name in sides]


def measure_ours(session: Session, before: Path, after: Path, expected: int) -> float | None:
    """The seconds of the whole process, or `None` for any other verdict."""
    run = checker.check(session, before, after, "--timeout", TIMEOUT).run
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
    """The obligation that the later function refines the earlier. This run is not timed."""
    folder = before.with_name("queries")
    arguments = "check", before, after, "--timeout", TIMEOUT, "--emit", folder
    process.run(session.tool, *arguments).expect(checker.PROVED, checker.UNDECIDED)
    obligations = (folder / "f.source.smt2").read_text().split("(reset)")
    query = folder / "refinement.smt2"
    query.write_text(next(own for own in obligations if REFINES in own))
    return query


def start_up(session: Session) -> float:
    """The seconds to check a function against itself."""
    before, *_ = write(session.work / "start-up", IDENTITIES[0], WIDTHS[0])
    return statistics.median(checker.check(session, before, before).run.seconds for _ in range(5))


def run(session: Session) -> None:
    peers = solvers.chosen(session)
    named = [(f"{own.name}-{width}", own, width) for own in (*IDENTITIES, *VARIANTS) for width in WIDTHS]
    rows: dict[str, list[float | None]] = {}
    beaten: set[tuple[str, str]] = set()
    for name, identity, width in session.subset([entry for entry in named if session.only in entry[0]]):
        output.progress(f"identities: {name}")
        before, after, slip = write(session.work / name, identity, width)
        rows[name] = [
            measure_ours(session, before, after, checker.PROVED),
            measure_ours(session, before, slip, checker.REFUTED),
        ]
        hopeful = [solver for solver in peers if (solver.name, identity.name) not in beaten]
        query = emit(session, before, after) if hopeful else Path()
        rows[name] += [measure_peer(session, solver, query) if solver in hopeful else None for solver in peers]
        beaten |= {(peer.name, identity.name) for peer, own in zip(peers, rows[name][2:], strict=True) if own is None}

    names = ["`cgra-tv check`", "`cgra-tv check`, refuting the slip", *(solver.name for solver in peers)]
    output.paragraph(
        f"{len(rows)} identities, in seconds. Ours are whole processes. A peer has {session.cap} s, and a dash is "
        "no answer in that time, at this width or a smaller one. "
        "A slip shows on one input in 2^32, or on one alone where there are fewer."
    )
    output.table(
        ["Identity", *names],
        ([name, *("-" if own is None else f"{own:.3f}" for own in row)] for name, row in rows.items()),
    )
    columns = [[own for own in column if own is not None] for column in zip(*rows.values(), strict=True)]
    output.table(
        ["Prover", "Decided", "In under 1 s", "Slowest decided (s)"],
        (
            [name, len(times), sum(own < 1 for own in times), f"{max(times):.2f}" if times else "-"]
            for name, times in zip(names, columns, strict=True)
        ),
    )
    proofs = columns[0]
    is_quick = len(proofs) == len(rows) and max(proofs) < SECONDS
    output.target(f"all proved, each in under {SECONDS} s", is_quick, f"at most {max(proofs, default=0):.2f} s")
    if peers:
        allowed = start_up(session)
        leads = {name: ours - min(filter(None, row), default=ours) for name, (ours, _, *row) in rows.items() if ours}
        lost = [f"{name} by {lead:.3f} s" for name, lead in leads.items() if lead > allowed]
        output.target(f"no peer ahead by more than start-up, {allowed:.3f} s", not lost, ", ".join(lost) or "none is")
