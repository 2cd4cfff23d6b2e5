"""Draws distinct faults: the kinds take turns, and within a kind the designs do."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from random import Random
from typing import TypeVar

from . import bitstream_faults, kernel_faults, memory_faults, nest_faults, random_faults, route_faults, rtl_faults
from .designs import Design
from .patch import Kind, patched

T = TypeVar("T")
MODULES = (kernel_faults, nest_faults, memory_faults, route_faults, bitstream_faults, random_faults, rtl_faults)
KINDS: list[Kind] = [kind for module in MODULES for kind in module.KINDS]


@dataclass(frozen=True)
class Fault:
    kind: Kind
    design: Design
    files: dict[str, str]
    """The text of each file that it changes."""


def in_turn(streams: Iterable[Iterator[T]]) -> Iterator[T]:
    queue = deque(streams)
    while queue:
        stream = queue.popleft()
        if (item := next(stream, None)) is not None:
            yield item
            queue.append(stream)


def of_design(kind: Kind, design: Design, seed: int, seen: set[bytes]) -> Iterator[Fault]:
    """Ends once a whole pass over the design finds nothing new."""
    random, is_fruitful = Random(f"{seed} {kind.stage} {kind.name} {design.name}"), design.has(kind.stage)
    while is_fruitful:
        is_fruitful, patches = False, list(kind.find(design, random))
        random.shuffle(patches)
        for patch in patches:
            files = patched(design, patch)
            digest = hashlib.sha256(repr((design.name, files)).encode()).digest()
            if files and digest not in seen:
                seen.add(digest)
                is_fruitful = True
                yield Fault(kind, design, files)


def inapplicable(kinds: list[Kind], designs: list[Design], seed: int) -> list[Kind]:
    return [kind for kind in kinds if not any(next(of_design(kind, design, seed, set()), None) for design in designs)]


def faults(kinds: list[Kind], designs: list[Design], seed: int) -> Iterator[Fault]:
    seen: set[bytes] = set()
    streams = []
    for kind in Random(seed).sample(kinds, len(kinds)):
        order = Random(f"{seed} {kind.stage} {kind.name}").sample(designs, len(designs))
        streams.append(in_turn([of_design(kind, design, seed, seen) for design in order]))
    return in_turn(streams)
