"""Seeded slips in the dataflow graphs that are proved. None that fails under random stalls may be proved."""

import json
import random
import re
from collections import Counter
from collections.abc import Callable
from itertools import zip_longest
from pathlib import Path
from typing import Any

from .. import output, process
from ..session import Session
from . import corpus, memories

MUTANTS, DRAWS, CASES, STALLS, WORDS = 1000, 50_000, 12, 4, 256
Slip = Callable[[str, random.Random], str | None]


def replacing(pattern: str, replacement: str) -> Slip:
    def slip(text: str, chance: random.Random) -> str | None:
        matches = list(re.finditer(pattern, text))
        match = chance.choice(matches) if matches else None
        return text[: match.start()] + match.expand(replacement) + text[match.end() :] if match else None

    return slip


def editing(kinds: str, least: int, edit: Callable[[Any], object]) -> Slip:
    """Edits a vertex of one of these kinds that has at least so many inputs."""

    def slip(text: str, chance: random.Random) -> str | None:
        if not text.lstrip().startswith("{"):
            return None
        graph = json.loads(text)
        fitting = [
            own for own in graph["vertices"] if re.search(kinds, own.get("op", "")) and len(own["inputs"]) >= least
        ]
        if not fitting:
            return None
        edit(chance.choice(fitting))
        return json.dumps(graph)

    return slip


def flip(vertex: Any) -> None:
    stem, _, value = vertex["pred"].rpartition("_")
    vertex["pred"] = f"{stem}_{'TRUE' if value == 'FALSE' else 'FALSE'}"


VALUE = r"(%\w+(?:#\d+)?)"
SLIPS: dict[str, list[Slip]] = {
    "lost initial token": [replacing(r"initValues = \[\d+\], ", "")],
    "constant that is not held": [replacing(r'"hold": ?true', '"hold": false')],
    "shallower FIFO": [
        replacing(r"slots = 2", "slots = 1"),
        replacing(r'"handshake.buffer"(\([^)]*\)) <\{[^,]*, slots = \d+ : i32\}>', r'"handshake.br"\1'),
    ],
    "dropped ordering edge": [
        editing("LOAD", 3, lambda vertex: vertex["inputs"].pop()),
        editing("STORE", 4, lambda vertex: vertex["inputs"].pop()),
        replacing(rf'("handshake.join"\([^)]*), {VALUE}\) : \(none, ', r"\1) : ("),
    ],
    "swapped steer arms": [
        editing("STEER", 2, flip),
        replacing(rf'("handshake.mux"\({VALUE}), {VALUE}, {VALUE}\)', r"\1, \4, \3)"),
    ],
}


def cases(graph: Path, chance: random.Random) -> list[dict[str, Any]]:
    """Small numbers, so that words may serve as indices and nothing overflows."""
    text = graph.read_text()
    if graph.suffix == ".o2p":
        lengths = [WORDS * own["type"].endswith("*") for own in json.loads(text)["function"]["args"]]
        limits = [5] * len(lengths)
    else:
        types = re.findall(r"function_type = \((.*?)(?:, )?none\)", text)[-1].split(", ")
        lengths = [int(found[1]) if (found := re.match(r"memref<(\d+)", own)) else 0 for own in types if own]
        limits = [2 if own == "i1" else 5 for own in types if own]

    def argument(length: int, limit: int) -> int | list[int]:
        return [chance.randrange(limit) for _ in range(length)] if length else chance.randrange(limit)

    return [{"args": list(map(argument, lengths, limits))} for _ in range(CASES if lengths else 1)]


def answers(session: Session, graph: Path, inputs: Path, *options: str) -> list[Any]:
    """`None` where the run fails. Empty if the graph is refused."""
    run = process.run(session.tool, "run", graph, "--in", inputs, *options).expect(0, 2)
    return [None if "error" in own else (own["result"], own["after"]) for own in json.loads(run.stdout or "[]")]


def fails(session: Session, graph: Path, inputs: Path, expected: list[Any]) -> bool:
    for seed in range(STALLS):
        found = answers(session, graph, inputs, "--stalls", str(seed))
        if any(old is not None and old != new for old, new in zip_longest(expected, found)):
            return True
    return False


def run(session: Session) -> None:
    memories.run(session)
    if not corpus.DATA.is_dir():
        return output.paragraph("Skipped: `../shared/elastic` is absent.")
    chance, proved = random.Random(session.seed), []
    for number, pair in enumerate(session.subset(corpus.pairs(session))):
        if corpus.check(session, pair.source, pair.graph).word == "proved":
            inputs = session.work / f"cases{number}.json"
            inputs.write_text(json.dumps(cases(pair.graph, chance)))
            proved.append((pair, inputs, answers(session, pair.graph, inputs)))
    counts: Counter[tuple[str, bool, str]] = Counter()
    seen: set[str] = set()
    for _ in range(DRAWS if proved else 0):
        if counts.total() >= min(MUTANTS, session.mutants):
            break
        (pair, inputs, expected), kind = chance.choice(proved), chance.choice(list(SLIPS))
        text = chance.choice(SLIPS[kind])(pair.graph.read_text(), chance)
        if text is None or text in seen:
            continue
        seen.add(text)
        mutant = session.work / f"mutant{counts.total()}{pair.graph.suffix}"
        mutant.write_text(text)
        verdict = corpus.check(session, pair.source, mutant)
        # A refutation is a run that fails.
        is_wrong = verdict.word == "refuted" or fails(session, mutant, inputs, expected)
        output.progress(f"{verdict.word:8}{verdict.seconds:6.2f} s  {kind} in {pair.name}, {mutant.name}")
        if is_wrong and verdict.word == "proved":
            session.fail(f"{mutant} of {pair.source} fails under stalls, and is proved")
        counts[kind, is_wrong, verdict.word] += 1
    columns = [(True, "refuted"), *((is_wrong, word) for is_wrong in (True, False) for word in ("unknown", "proved"))]
    header = [f"{'Fails' if is_wrong else 'Passes'}: {word}" for is_wrong, word in columns]
    return output.table(["Slip", *header], [[kind, *(counts[kind, *own] for own in columns)] for kind in SLIPS])
