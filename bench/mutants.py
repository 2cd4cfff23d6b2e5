"""The fast prover against `--prover smt`, on seeded mutants of the real pairs."""

import json
from collections import Counter
from copy import deepcopy
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from random import Random

from . import checker, corpus, output
from .corpus import Json, Pair
from .mutations import MUTATIONS
from .session import BenchError, Session

BATCH = 100
PROVERS = (("--prover", "auto", "--timeout", "10"), ("--prover", "smt", "--timeout", "2"))
# Kernels to try before a mutation is taken to fit none of them.
ATTEMPTS = 500


@dataclass(frozen=True)
class Mutant:
    name: str
    mutation: str
    pair: Pair
    kernel: str
    source: Json
    mapped: Json


def generate(session: Session) -> list[Mutant]:
    originals = []
    for pair in session.subset(corpus.pairs(only=session.only)):
        sources, mapped = (corpus.kernels(corpus.load(path)) for path in (pair.source, pair.mapped))
        names = [name for name in sources if corpus.instances(mapped.get(name, {}))]
        originals += [(pair, name, sources[name], mapped[name]) for name in names]

    random, weights = Random(session.seed), dict(MUTATIONS)
    mutants: list[Mutant] = []
    while len(mutants) < session.mutants:
        if not originals or not weights:
            raise BenchError("no kernel can be mutated")
        (mutate,) = random.choices(list(weights), list(weights.values()))
        for _ in range(ATTEMPTS):
            pair, kernel, *sides = random.choice(originals)
            before, after = deepcopy(sides)
            if mutate(before, after, random):
                mutants.append(Mutant(f"{kernel}_m{len(mutants)}", mutate.__name__, pair, kernel, before, after))
                break
        else:
            del weights[mutate]
    return mutants


def write_kernels(original: Path, kernels: dict[str, Json], folder: Path) -> Path:
    """`original` with other kernels. Its declarations stay."""
    document = corpus.load(original)
    kept = {name: module for name, module in corpus.modules(document).items() if not name.startswith("hcompute_")}
    document["namespaces"]["global"]["modules"] = kept | kernels
    (folder / original.name).write_text(json.dumps(document))
    return folder / original.name


def write(session: Session, batch: list[Mutant]) -> Pair:
    """Mutants of one pair, as one pair of files: a process for each would cost more than its proof."""
    pair = batch[0].pair
    folder = session.work / pair.name / f"{batch[0].name}+{len(batch) - 1}"
    folder.mkdir(parents=True, exist_ok=True)
    source = write_kernels(pair.source, {m.name: m.source for m in batch}, folder)
    mapped = write_kernels(pair.mapped, {f"{m.name}_mapped": m.mapped for m in batch}, folder)
    latencies = None
    if pair.latencies:
        stated, latencies = corpus.load(pair.latencies), folder / pair.latencies.name
        latencies.write_text(json.dumps({m.name: stated[m.kernel] for m in batch}))
    return Pair(pair.name, source, mapped, latencies)


def verdicts(session: Session, batch: list[Mutant], prover: tuple[str, ...]) -> list[str]:
    report = checker.check(session, *write(session, batch).arguments(), *prover)
    if report.run.status != checker.BAD_INPUT:
        for name, seconds in report.seconds.items():
            if "auto" in prover and seconds > 1:
                output.progress(f"mutants: slow: {name} is {report.verdicts[name]} after {seconds:.1f} s")
        return [report.verdicts[mutant.name] for mutant in batch]
    if len(batch) == 1:
        output.progress(f"mutants: {batch[0].name} ({batch[0].mutation}) is refused: {report.run.stderr.strip()}")
        return ["refused"]
    # One malformed kernel makes the whole file bad input.
    half = len(batch) // 2
    return verdicts(session, batch[:half], prover) + verdicts(session, batch[half:], prover)


def run(session: Session) -> None:
    mutants = sorted(generate(session), key=lambda mutant: mutant.pair.name)
    outcomes: Counter[tuple[str, str]] = Counter()
    for name, group in groupby(mutants, key=lambda mutant: mutant.pair.name):
        related = list(group)
        for batch in (related[start : start + BATCH] for start in range(0, len(related), BATCH)):
            output.progress(f"mutants: {outcomes.total()}/{len(mutants)} {name}")
            for mutant, fast, whole in zip(batch, *(verdicts(session, batch, p) for p in PROVERS), strict=True):
                outcomes[fast, whole] += 1
                if {fast, whole} == {"proved", "refuted"}:
                    files = " ".join(map(str, write(session, [mutant]).arguments()))
                    session.fail(f"{mutant.mutation}: auto says {fast} and smt says {whole}: cgra-tv check {files}")

    kinds = Counter(mutant.mutation.replace("_", " ") for mutant in mutants)
    output.paragraph(
        f"{len(mutants)} mutants of {len({mutant.pair for mutant in mutants})} pairs, seed {session.seed}: "
        f"{', '.join(f'{kind} ({count})' for kind, count in kinds.most_common())}. "
        f"Contradictions: {len(session.errors)}."
    )
    header = [*(f"`{' '.join(prover)}`" for prover in PROVERS), "Mutants"]
    output.table(header, ([*pair, count] for pair, count in outcomes.most_common()))
