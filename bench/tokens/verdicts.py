"""The verdict on each dataflow graph, and the time beside FlowCert's."""

import csv
import statistics
from collections import Counter

from .. import output
from ..session import Session
from . import corpus
from .corpus import Pair, Verdict

SPEED_UP, DECIDED_SHARE = 10, 0.8


def judged(session: Session, pair: Pair) -> Verdict:
    verdict = corpus.check(session, pair.source, pair.graph)
    output.progress(f"{verdict.word:8}{verdict.seconds:6.2f} s  {pair.family} {pair.name}")
    return verdict


def beside_flowcert(session: Session, results: dict[Pair, Verdict]) -> None:
    table = csv.DictReader((corpus.DATA / "riptide/RESULTS.tsv").read_text().splitlines(), delimiter="\t")
    theirs = {row["case"]: float(row["cpu_seconds"]) for row in table if row["confluence"] == "confluent"}
    ours = {pair.name: own for pair, own in results.items() if pair.family == "RipTide" and pair.name in theirs}
    if not ours:
        return
    for name in (name for name, own in ours.items() if own.word == "refuted"):
        session.fail(f"{name} is refuted, but FlowCert proves it")
    rows = [[name, own.word, f"{own.seconds:.2f}", theirs[name]] for name, own in ours.items()]
    output.table(["Proved by FlowCert", "Verdict", "Time (s)", "FlowCert, on another machine (s)"], rows)
    ratio = sum(theirs[name] for name in ours) / sum(own.seconds for own in ours.values())
    is_met = ratio >= SPEED_UP and all(own.word == "proved" for own in ours.values())
    output.target(f"all proved, {SPEED_UP} times as fast as FlowCert", is_met, f"{ratio:.0f} times")


def run(session: Session) -> None:
    if not corpus.DATA.is_dir():
        return output.paragraph("Skipped: `../shared/elastic` is absent.")
    results = {pair: judged(session, pair) for pair in session.subset(corpus.pairs(session))}
    rows = []
    for family in dict.fromkeys(pair.family for pair in results):
        own = [verdict for pair, verdict in results.items() if pair.family == family]
        words, times = Counter(verdict.word for verdict in own), [verdict.seconds for verdict in own]
        counts = [words[word] for word in ("proved", "refuted", "unknown")]
        rows.append([family, len(own), *counts, f"{statistics.median(times):.2f}", f"{max(times):.2f}"])
    output.table(["Family", "Pairs", "Proved", "Refuted", "Unknown", "Median (s)", "Slowest"], rows)
    for pair, verdict in results.items():
        if verdict.word != "proved":
            output.paragraph(f"{pair.family} `{pair.name}` is {verdict.word}: {verdict.reason()}.")
    graphs = [verdict.word for pair, verdict in results.items() if pair.graph.suffix == ".o2p"]
    if graphs:
        decided = graphs.count("proved") + graphs.count("refuted")
        is_met = decided >= DECIDED_SHARE * len(graphs)
        output.target(f"{DECIDED_SHARE:.0%} of RipTide's graphs decided", is_met, f"{decided} of {len(graphs)}")
    return beside_flowcert(session, results)
