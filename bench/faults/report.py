"""The campaign's tables."""

from collections import Counter
from statistics import median

from .. import output
from .designs import STAGES
from .plan import KINDS
from .simulation import Effect
from .trial import FAILURES, REFUTATIONS, Outcome, Result

SHOWN = [outcome for outcome in Outcome if outcome not in FAILURES]


def counted(results: list[Result]) -> int:
    return sum(result.outcome != Outcome.REFUSED for result in results)


def row(label: str, results: list[Result]) -> list[object]:
    counts = Counter(result.outcome for result in results)
    times = [result.cpu_seconds for result in results if result.outcome in REFUTATIONS]
    failed = sum(counts[outcome] for outcome in FAILURES)
    typical = f"{median(times):.2f}" if times else ""
    return [label, counted(results), *(counts[outcome] for outcome in SHOWN), failed, typical]


def table(title: str, groups: dict[str, list[Result]]) -> None:
    rows = [row(label, results) for label, results in groups.items() if results]
    output.table([title, "Faults", *SHOWN, "Failed", "Median to refute (s)"], rows)


def summary(results: list[Result]) -> None:
    counts = Counter(result.outcome for result in results)
    harmful = sum(result.effect in (Effect.CHANGED, Effect.BROKEN) for result in results)
    broken = sum(result.effect == Effect.BROKEN for result in results)
    output.paragraph(
        f"{counted(results)} faults in {len({result.design for result in results})} designs: "
        f"{counts[Outcome.FALSE_PROOF]} false proofs, {counts[Outcome.WRONG_BLAME]} wrong blames, "
        f"{counts[Outcome.CRASH]} crashes. In simulation, {harmful - broken} change an output and {broken} do not run."
    )
    if refuted := [result for result in results if result.outcome in REFUTATIONS]:
        times = [result.cpu_seconds for result in refuted]
        by_rule = sum(result.outcome == Outcome.UNSEEN and not result.has_counterexample for result in refuted)
        output.paragraph(
            f"{len(refuted)} are refuted at their own stage. The median refutation takes {median(times):.2f} s of "
            f"CPU as a whole process, and the slowest {max(times):.1f} s; the stage's own check takes a median of "
            f"{1000 * median(result.stage_seconds for result in refuted):.1f} ms. Of the {counts[Outcome.UNSEEN]} in "
            f"which simulation saw no change, {by_rule} break only a rule."
        )


def show(results: list[Result]) -> None:
    by_stage = {stage: [result for result in results if result.stage == stage] for stage in STAGES}
    table("Stage", by_stage | {"All": results})
    names = sorted(dict.fromkeys(kind.name for kind in KINDS), key=lambda name: name.startswith("random-"))
    table("Kind", {f"`{name}`": [result for result in results if result.kind == name] for name in names})
    summary(results)
