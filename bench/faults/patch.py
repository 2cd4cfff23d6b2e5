"""A fault is a few replaced lines in a design's folder, and a kind is a way to find such faults."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from .designs import Design


class Change(NamedTuple):
    file: str
    line: int
    text: str


Patch = list[Change]
Patches = Iterator[Patch]


@dataclass(frozen=True)
class Kind:
    name: str
    stage: str
    find: Callable[[Design, Random], Patches]
    """Gives a fault for each place where the kind applies. A random kind gives others when it is asked again."""


def patched(design: Design, patch: Patch) -> dict[str, str]:
    """The new text of each file that the patch really changes."""
    texts = {}
    for file in sorted({change.file for change in patch}):
        old = design.lines(file)
        replaced = {change.line: change.text for change in patch if change.file == file}
        new = [replaced.get(number, line) for number, line in enumerate(old)]
        if new != old:
            texts[file] = "".join(f"{line}\n" for line in new)
    return texts
