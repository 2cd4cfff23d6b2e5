"""Seeded slips in the settings of ready-valid memories. None that fails under stalls may be proved."""

import json
import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import output, process
from ..corpus import PROJECT
from ..session import Session
from . import corpus

MUTANTS = 300
HOSTS: list[list[str]] = [[], ["--slow", "inputs"], ["--slow", "outputs"], ["--stalls", "1"], ["--stalls", "2"]]
ROWS, BUFFER = PROJECT / "examples/aha/line_buffer", PROJECT / "test-mlir/tokens/Inputs/buffer"
POND = {"cgralib.Mem": "cgralib.Pond", '"lake"': '"pond"', "_in_0": "_in_pond_0", "_out_0": "_out_pond_0"}
# A source, a design, what to replace in it, and the words of its input.
DESIGNS: list[tuple[Path, Path, dict[str, str], int]] = [
    (ROWS / "source.mlir", ROWS / "design_top.json", {}, 192),
    (ROWS / "source.mlir", ROWS / "design_top.json", {"[1, 32]": "[1, 1024]", "[-32]": "[-1024]"}, 192),
    *(
        (BUFFER.with_suffix(".mlir"), BUFFER.with_suffix(".json"), edits, 64)
        for edits in ({}, {"[1, 8]": "[1, 512]", "null": "[1, 1, 3]"}, {**POND, "0, 6]": "0]", "null": "[1, 1, 4]"})
    ),
]


def nudge(numbers: list[int], chance: random.Random) -> None:
    numbers[chance.randrange(len(numbers))] += chance.choice([-8, -4, -2, -1, -1, 1, 1, 2, 4, 8])


def of_port(table: str, key: str) -> Callable[[Any, random.Random], None]:
    return lambda config, chance: nudge(chance.choice(list(config[table].values()))[key], chance)


def comparison(config: Any, chance: random.Random) -> list[int]:
    """One of them, with all three numbers."""
    key = chance.choice(list(config["dep_values"]))
    numbers = config["dep_values"][key] = [*(config["dep_values"][key] or [1, 1, 8]), 0][:3]
    return numbers


def margin(config: Any, chance: random.Random) -> None:
    comparison(config, chance)[2] += chance.choice([-16, -7, -3, -2, -1, 1, 2, 3, 7])


def level(config: Any, chance: random.Random) -> None:
    numbers = comparison(config, chance)
    for side in chance.choice([[0], [1], [0, 1]]):
        numbers[side] = 1 - numbers[side]


SLIPS: dict[str, Callable[[Any, random.Random], object]] = {
    "offset": of_port("access_map", "address_offset"),
    "stride": of_port("access_map", "address_stride"),
    "extent": of_port("domain", "extents"),
    "margin": margin,
    "level": level,
    "missing constraint": lambda config, chance: config["dep_values"].pop(chance.choice(list(config["dep_values"]))),
}


def mutated(text: str, kind: str, chance: random.Random) -> str:
    design = json.loads(text)
    top = design["namespaces"]["global"]["modules"][design["top"].removeprefix("global.")]
    config = next(own["metadata"]["config"] for own in top["instances"].values() if "config" in own.get("metadata", {}))
    SLIPS[kind](config, chance)
    return json.dumps(design)


def answer(session: Session, design: Path, words: str, *host: str) -> str | None:
    run = process.run(session.tool, "run", design, "--in", words, *host).expect(0, 2, 3)
    return run.stdout if run.status == 0 else None


def unsharp(session: Session) -> None:
    """The one published design with such memories."""
    folder = PROJECT.parent / "shared/aha/designs/unsharp"
    if folder.is_dir():
        run = process.run(session.tool, "check", PROJECT / "examples/aha/unsharp.mlir", folder).expect(0)
        output.paragraph(f"AHA's `unsharp` is proved against its source, with its route, in {run.seconds:.1f} s.")


def run(session: Session) -> None:
    unsharp(session)
    chance, mutant = random.Random(session.seed), session.work / "memory.json"
    counts: Counter[tuple[str, bool, str]] = Counter()
    while counts.total() < min(MUTANTS, session.mutants):
        (source, design, edits, length), kind = chance.choice(DESIGNS), chance.choice(list(SLIPS))
        words, text = ",".join(str(chance.randrange(1 << 15)) for _ in range(length)), design.read_text()
        expected = answer(session, design, words)
        for old, new in edits.items():
            text = text.replace(old, new)
        mutant.write_text(mutated(text, kind, chance))
        word = corpus.check(session, source, mutant).word
        is_wrong = any(answer(session, mutant, words, *host) != expected for host in HOSTS)
        if word == ("proved" if is_wrong else "refuted"):
            kept = mutant.rename(session.work / f"memory{counts.total()}.json")
            session.fail(f"{kept} of {source} {'fails' if is_wrong else 'passes'} under stalls, and is {word}")
        counts[kind, is_wrong, "unknown" if word == "refused" else word] += 1
    columns = [(is_wrong, word) for is_wrong in (True, False) for word in ("refuted", "unknown", "proved")]
    header = [f"{'Fails' if is_wrong else 'Passes'}: {word}" for is_wrong, word in columns]
    output.table(["Memory's setting", *header], [[kind, *(counts[kind, *own] for own in columns)] for kind in SLIPS])
