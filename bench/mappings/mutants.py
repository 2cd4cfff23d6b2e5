"""Seeded slips in mappings that are proved. `run` judges each on the cases, and none that fails one may be proved."""

import random
import re
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from .. import output
from ..session import Session
from . import corpus
from .corpus import Mapping

COUNT = 2000
SECONDS = "10"
DIRECTIONS = ["NORTH", "SOUTH", "EAST", "WEST"]
NEIGHBOURS = ["RCL", "RCR", "RCT", "RCB", "ROUT"]

# Gives the text with one slip, or None if it has no place for one.
Mutator = Callable[[str, random.Random], str | None]


def replacing(pattern: str, change: Callable[[str, random.Random], object]) -> Mutator:
    """Changes the group of one match."""

    def mutate(text: str, chance: random.Random) -> str | None:
        # SAT-MapIt's log goes on after the program.
        start = max(text.find("T = 0"), 0)
        found = [*re.compile(pattern).finditer(text, start, text.find("T = 0", start + 1) % (len(text) + 1))]
        if not found:
            return None
        low, high = (match := chance.choice(found)).span(1)
        return text[:low] + str(change(match[1], chance)) + text[high:]

    return mutate


def among(options: list[str]) -> Callable[[str, random.Random], object]:
    return lambda old, chance: chance.choice([option for option in options if option != old])


def nearby(old: str, chance: random.Random) -> int:
    return abs(int(old) + chance.choice([-1, 1, 1, 2, 8])) * (-1 if old.startswith("-") else 1)


def moved_line(text: str, chance: random.Random) -> str | None:
    """Exchanges what one PE does in two steps that follow each other."""
    lines = text.splitlines()
    first, second = (lines.index(f"T = {step}") for step in (0, 1))
    size, end = second - first, ([*lines, "T = 0"]).index("T = 0", first + 1)
    busy = [at for at in range(first, end - size) if not lines[at].startswith(("NOP", "T ="))]
    at = chance.choice(busy)
    lines[at], lines[at + size] = lines[at + size], lines[at]
    return "\n".join(lines) + "\n"


def in_field(low: int, codes: range, applies: Callable[[int], bool]) -> Mutator:
    """Puts another of `codes` in a field of a word of a bitstream whose opcode `applies`."""

    def mutate(text: str, chance: random.Random) -> str | None:
        words = [
            own
            for own in re.compile(r"0x\w+").finditer(text, text.index("imem"))
            if applies(int(own[0], 16) >> 19 & 31)
        ]
        if not words:
            return None
        word, field = chance.choice(words), (1 << codes[-1].bit_length()) - 1
        changed = int(word[0], 16) & ~(field << low) | chance.choice(codes) << low
        return text[: word.start()] + hex(changed) + text[word.end() :]

    return mutate


MUTATORS: dict[str, dict[str, Mutator]] = {
    "instructions.yaml": {
        "direction": replacing(r'operand: "([A-Z]+)"', among(DIRECTIONS)),
        "register": replacing(r'"\$(\d+)"', among(["0", "1", "2", "8", "9", "16"])),
        "slot": replacing(r"index_per_ii: (\d+)", among(["0", "1", "2", "3"])),
        "immediate": replacing(r'"#(-?\d+)"', nearby),
        "prologue count": replacing(r"invalid_iterations: (\d+)", among(["0", "1", "2"])),
    },
    "mapped.mlir": {
        "direction": replacing(r'\{id = (\d+) : i32, [^{}]*"link"', nearby),
        "register": replacing(r"per_tile_register_id = (\d+)", among(["0", "1", "2", "8", "9", "16"])),
        "slot": replacing(r"time_step = (\d+)", nearby),
        "immediate": replacing(r"_value = (-?\d+) :", nearby),
        "prologue count": replacing(r"invalid_iterations = (\d+)", among(["0", "1", "2"])),
    },
    ".sat": {
        "direction": replacing(r",\s*(RC[LRTB])", among(NEIGHBOURS)),
        "register": replacing(r"\bR([0-3])\b", among(["0", "1", "2", "3"])),
        "slot": moved_line,
        "immediate": replacing(r"\n[SL]\w+ .*?[ ,](-?\d+)", nearby),
        "branch target": replacing(r"\nB(?:EQ|NE|LT|GE) .*[ ,](\d+)", nearby),
    },
    "bitstreams": {
        "direction": in_field(28, range(1, 10), lambda opcode: opcode != 0),
        "register": in_field(16, range(8), lambda opcode: opcode != 0),
        "immediate": in_field(0, range(32), lambda opcode: 0 < opcode < 16),
        "branch target": in_field(0, range(20), lambda opcode: 16 <= opcode < 20),
    },
}


@dataclass(frozen=True)
class Mutant:
    mapping: Mapping
    kind: str
    text: str


def proved(session: Session) -> list[tuple[Mapping, tuple[str, ...]]]:
    """Each with the precondition that it needs."""
    found: list[tuple[Mapping, tuple[str, ...]]] = []
    for own in corpus.mappings(session.only):
        if own.agrees is not False or own.family != "Compigra":
            verdict = corpus.check(session.tool, own.source, own.file, own.options, session.work / "report.json")
            if verdict.word == "proved" or verdict.precondition:
                found.append((own, ("--assume", verdict.precondition) if verdict.precondition else ()))
    return found


def drawn(mappings: list[Mapping], chance: random.Random) -> Mutant:
    """Each form of file is as likely as another."""
    forms = {form: [own for own in mappings if own.name.endswith(form)] for form in MUTATORS}
    while True:
        form = chance.choice([form for form, members in forms.items() if members])
        mapping, (kind, mutate) = chance.choice(forms[form]), chance.choice([*MUTATORS[form].items()])
        text = mapping.file.read_text()
        if (changed := mutate(text, chance)) not in (None, text):
            return Mutant(mapping, kind, str(changed))


def run(session: Session) -> None:
    if not corpus.DATA.is_dir():
        return output.paragraph("Skipped: `../shared/temporal` is absent.")
    grants, chance = dict(session.subset(proved(session))), random.Random(session.seed)
    excused = {own: corpus.failing_cases(session.tool, own, own.file) for own in grants}
    mutants = [drawn([*grants], chance) for _ in range(min(session.mutants, COUNT))]

    def judged(number: int) -> tuple[str, bool, str]:
        mapping, folder = mutants[number].mapping, session.work / str(number)
        folder.mkdir()
        (file := folder / mapping.file.name).write_text(mutants[number].text)
        failing = corpus.failing_cases(session.tool, mapping, file)
        is_harmful = failing is None or not set(failing) <= set(excused[mapping] or [])
        options = (*mapping.options, *grants[mapping], "--timeout", SECONDS)
        word = corpus.check(session.tool, mapping.source, file, options, folder / "report.json").word
        if word == "crashed" or (is_harmful and word == "proved"):
            session.fail(f"mutant {number} of {mapping.name} is {word}")
        elif word == "unknown":
            output.progress(f"mutant {number} of {mapping.name} is unknown")
        return mutants[number].kind, is_harmful, word

    with ThreadPoolExecutor(2) as pool:
        counts = Counter(pool.map(judged, range(len(mutants))))
    columns = [
        (is_harmful, word) for is_harmful in (True, False) for word in ("refuted", "refused", "unknown", "proved")
    ]
    header = [f"{'Fails a case' if is_harmful else 'Passes'}: {word}" for is_harmful, word in columns]
    kinds = sorted({own.kind for own in mutants})
    output.table(["Slip", *header], [[kind, *(counts[kind, *column] for column in columns)] for kind in kinds])
    false_proofs = sum(counts[kind, True, "proved"] for kind in kinds)
    return output.target(
        "no mutant that fails a case is proved", false_proofs == 0, f"{false_proofs} of {len(mutants)} are"
    )
