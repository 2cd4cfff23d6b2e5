"""Random and corner inputs for a source, as arguments of `cgra-tv run`."""

import math
import re
from collections.abc import Callable
from functools import cache
from random import Random

from .designs import SOURCE, Design

SAMPLES, ICARUS_SAMPLES = 400, 80
"""Of each input of a bare kernel. Icarus takes about 5 ms for a cycle."""
FLOAT_CORNERS = (0x0000, 0x8000, 0x0001, 0x0080, 0x3F80, 0xBF80, 0x4000, 0x7F7F)


def width(type: str) -> int:
    return 16 if type == "bf16" else int(type[1:])


def uniform(type: str, random: Random) -> int:
    """Floats are of like size, or the largest would hide the others."""
    if type == "bf16":
        return random.getrandbits(1) << 15 | random.randrange(0x3E00, 0x4180)
    return random.getrandbits(width(type))


def corner(type: str, random: Random) -> int:
    top = 1 << width(type) - 1
    return random.choice(FLOAT_CORNERS if type == "bf16" else (0, 1, top - 1, top, 2 * top - 1))


def small(type: str, random: Random) -> int:
    """Gets past clamps and thresholds, and makes equal operands likely."""
    if type == "bf16":
        return uniform(type, random)
    return random.randint(-20 if type == "i16" else 0, 40) % (1 << width(type))


def mixed(type: str, random: Random) -> int:
    return random.choice((uniform, uniform, corner, small))(type, random)


SETS: tuple[Callable[[str, Random], int], ...] = (mixed, uniform, small, corner)


@cache
def inputs(design: Design, seed: int, index: int) -> list[str]:
    """Every argument gets data, so an application's outputs have first contents."""
    random, text = Random(f"{seed} {design.name} {index}"), " ".join(design.lines(SOURCE))
    signature = text.partition("func.func")[2].partition(")")[0]
    items, samples = [], ICARUS_SAMPLES if design.has_verilog else SAMPLES
    for shape, type in re.findall(r": (?:memref<((?:\d+x)*))?(i\d+|bf16)", signature):
        count = math.prod(map(int, re.findall(r"\d+", shape))) if design.is_application else samples
        items.append("--in=" + ",".join(hex(SETS[index](type, random)) for _ in range(count)))
    return items
