"""The verdict on each mapping against its table, and what the proofs cost."""

import re
import statistics
from collections import Counter
from dataclasses import dataclass

from .. import output
from ..corpus import PROJECT
from ..session import Session
from . import corpus
from .corpus import Mapping, Verdict

MEDIAN_SECONDS, SLOWEST_SECONDS = 0.5, 10
TRIP_COUNTS = (16, 2**30)
REPEATS = 7


@dataclass(frozen=True)
class Result:
    mapping: Mapping
    verdict: Verdict
    # Under the precondition that a refutation suggests.
    granted: Verdict | None


def judged(session: Session, mapping: Mapping) -> Result:
    def check(*more: str) -> Verdict:
        return corpus.check(
            session.tool, mapping.source, mapping.file, mapping.options + more, session.work / "report.json"
        )

    verdict = check()
    output.progress(f"{verdict.word:8}{verdict.seconds:6.2f} s  {mapping.name}  {verdict.precondition or ''}")
    failing = corpus.failing_cases(session.tool, mapping, mapping.file)
    if mapping.agrees is not None and (failing == []) != mapping.agrees:
        session.fail(f"{mapping.name}: run fails the cases {failing}, against the table")
    if verdict.word != "refuted" and (failing != [] or verdict.word != "proved"):
        session.fail(f"{mapping.name} is {verdict.word}: {verdict.check.get('reason', 'it fails a case')}")
    elif verdict.word == "refuted" and not corpus.is_confirmed(session.tool, verdict):
        session.fail(f"{mapping.name} is refuted, and run does not confirm that")
    granted = check("--assume", verdict.precondition) if verdict.precondition else None
    if granted and granted.word != "proved":
        session.fail(f"{mapping.name} is {granted.word} under {verdict.precondition}")
    return Result(mapping, verdict, granted)


def trip_counts(session: Session) -> None:
    """Our own example of Neura's, with two lengths of its loop."""
    example, times = PROJECT / "examples/neura", {}
    for count in TRIP_COUNTS:
        source, program = session.work / "input.mlir", session.work / "instructions.yaml"
        source.write_text(re.sub(r"\b16 : i64", f"{count} : i64", (example / source.name).read_text()))
        program.write_text((example / program.name).read_text().replace('"#16"', f'"#{count}"'))
        options = ("--arch", str(example / "mesh.yaml"))
        runs = [
            corpus.check(session.tool, source, program, options, session.work / "report.json") for _ in range(REPEATS)
        ]
        if runs[0].word != "proved":
            session.fail(f"{count} iterations are {runs[0].word}")
        times[count] = min(own.seconds for own in runs)
    short, long = times.values()
    output.target("2^30 iterations cost what 16 do", long < 1.25 * short, f"{long:.3f} s and {short:.3f} s")


def run(session: Session) -> None:
    if not corpus.DATA.is_dir():
        return output.paragraph("Skipped: `../shared/temporal` is absent.")
    results = [judged(session, mapping) for mapping in session.subset(corpus.mappings(session.only))]
    rows, proofs = [], []
    for family in dict.fromkeys(own.mapping.family for own in results):
        own = [result for result in results if result.mapping.family == family]
        words = Counter(result.verdict.word for result in own)
        proved = [
            verdict.seconds
            for result in own
            for verdict in (result.verdict, result.granted)
            if verdict and verdict.word == "proved"
        ]
        refuted = [result.verdict.seconds for result in own if result.verdict.word == "refuted"]
        times = [
            f"{measure(seconds):.2f}" if seconds else ""
            for seconds in (proved, refuted)
            for measure in (statistics.median, max)
        ]
        rows.append(
            [family, len(own), words["proved"], words["refuted"], sum(bool(result.granted) for result in own), *times]
        )
        proofs += proved
    header = ["Family", "Files", "Proved", "Refuted", "Proved under a precondition"]
    output.table([*header, "Median proof (s)", "Slowest", "Median refutation (s)", "Slowest"], rows)
    for result in results:
        if result.mapping.agrees and result.verdict.word == "refuted":
            example = result.verdict.check["counterexample"]
            output.paragraph(f"Passes its cases, and is refuted: {result.mapping.name}, on {example['inputs']}.")
    if proofs:
        median, slowest = statistics.median(proofs), max(proofs)
        output.target(f"a median proof under {MEDIAN_SECONDS} s", median < MEDIAN_SECONDS, f"{median:.2f} s")
        output.target(f"the slowest under {SLOWEST_SECONDS} s", slowest < SLOWEST_SECONDS, f"{slowest:.2f} s")
    return trip_counts(session)
