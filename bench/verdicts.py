"""Our verdicts on all of MetaMapper's output, with latencies inferred and as its files state them."""

from collections import Counter, defaultdict
from dataclasses import replace

from . import checker, corpus, output
from .session import Session

VERDICTS = ("proved", "refuted", "bounded", "unknown")


def run(session: Session) -> None:
    pairs: Counter[tuple[str, str]] = Counter()
    verdicts: defaultdict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for pair in session.subset(corpus.pairs(only=session.only)):
        output.progress(f"verdicts: {pair.name}")
        timings = {"inferred": replace(pair, latencies=None)}
        if (latencies := corpus.latency_file(pair.source)).is_file():
            timings["stated"] = replace(pair, latencies=latencies)
        for timing, timed in timings.items():
            report = checker.check(session, *timed.arguments())
            report.run.expect(checker.PROVED, checker.REFUTED, checker.UNDECIDED)
            row = pair.name.partition("/")[0], timing
            pairs[row] += 1
            verdicts[row].update(report.verdicts.values())

    output.table(
        ["Folder", "Latencies", "Pairs", *map(str.capitalize, VERDICTS)],
        ([*row, pairs[row], *(verdicts[row][verdict] for verdict in VERDICTS)] for row in sorted(pairs)),
    )
