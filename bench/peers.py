"""Our checker beside general solvers, on MetaMapper's integer kernels."""

from dataclasses import dataclass
from pathlib import Path

from . import checker, corpus, machine, output, process, solvers
from .session import Session

# `smt` is our own `--prover smt`. `abc` is ABC's `&cec`, and `iprove` its other engine.
NAMES = ("smt", "bitwuzla", "z3", "cvc5", "abc", "iprove")
# How many times as fast as these we should be.
TARGETS = {"Bitwuzla": 300, "ABC": 100}


@dataclass
class Tally:
    decided: int = 0
    seconds: float = 0
    megabytes: float = 0

    def add(self, decided: int, seconds: float, megabytes: float) -> None:
        self.decided += decided
        self.seconds += seconds
        self.megabytes = max(self.megabytes, megabytes)


def computing_kernels(pair: corpus.Pair) -> list[str]:
    return [name for name, kernel in corpus.kernels(corpus.load(pair.source)).items() if corpus.instances(kernel)]


def emit(session: Session, pair: corpus.Pair) -> list[Path]:
    """The pair's obligations. This run is not timed, and warms the file cache for the ones that are."""
    folder = session.work / pair.name
    process.run(session.tool, "check", *pair.arguments(), "--emit", folder).expect(checker.PROVED)
    return [folder / f"{kernel}.smt2" for kernel in computing_kernels(pair)]


def measure_ours(session: Session, pairs: list[corpus.Pair], *options: str) -> Tally:
    tally = Tally()
    for pair in pairs:
        output.progress(" ".join(["peers: cgra-tv", *options, pair.name]))
        report = checker.check(session, *pair.arguments(), *options)
        report.run.expect(checker.PROVED, checker.UNDECIDED)
        proved = sum(report.verdicts[kernel] == "proved" for kernel in computing_kernels(pair))
        tally.add(proved, report.run.seconds, report.run.megabytes)
    return tally


def measure_peer(session: Session, solver: solvers.Solver, queries: list[Path]) -> Tally:
    tally = Tally()
    for number, query in enumerate(queries, 1):
        answer, name = solver.solve(query, session.cap), f"{query.parent.name}/{query.stem}"
        output.progress(f"peers: {solver.name} {number}/{len(queries)} {name}: {answer.result}, {answer.seconds:.2f} s")
        if answer.result == "sat":
            session.fail(f"{solver.name} answers sat on {name}, which cgra-tv proved")
        tally.add(answer.result != "unknown", answer.seconds, answer.megabytes)
    return tally


def run(session: Session) -> None:
    peers = solvers.chosen(session)
    yosys = machine.version("yosys", "-V", pattern=r"Yosys \S+")
    candidates = corpus.pairs(corpus.REGENERATED, session.only)
    pairs = list(session.subset([pair for pair in candidates if corpus.is_integer(corpus.load(pair.source))]))
    queries = [query for pair in pairs for query in emit(session, pair)]

    ours = measure_ours(session, pairs)
    tallies = {"`cgra-tv check`": ours}
    if "smt" in session.peers:
        whole = measure_ours(session, pairs, "--prover", "smt", "--timeout", str(session.cap))
        tallies["`cgra-tv check --prover smt`"] = whole
    tallies |= {solver.name: measure_peer(session, solver, queries) for solver in peers}

    folded = sum("(declare-const" not in query.read_text() for query in queries)
    output.paragraph(
        f"{len(pairs)} all-integer pairs of `{corpus.REGENERATED}`, with {len(queries)} kernels that are more than "
        f"wires. The obligations of {folded} are already constant as emitted. Each query has {session.cap} s, and a "
        f"timeout counts as no more than that."
    )
    if {"abc", "iprove"} & {*session.peers}:
        output.paragraph(f"{yosys} makes the AIGER for ABC, untimed.")
    output.table(
        ["Prover", "Decided", "Total (s)", "Peak memory (MB)", "Time over ours"],
        (
            [name, t.decided, f"{t.seconds:.2f}", f"{t.megabytes:.0f}", f"{t.seconds / ours.seconds:.1f}x"]
            for name, t in tallies.items()
        ),
    )
    for name, tally in tallies.items():
        if wanted := TARGETS.get(name.split()[0]):
            ratio = tally.seconds / ours.seconds
            output.target(f"{wanted} times as fast as {name}", ratio >= wanted, f"{ratio:.0f} times")
