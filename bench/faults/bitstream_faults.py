"""Faults in `design.bs` and `design.io.json`."""

import re
from collections.abc import Iterator
from random import Random

from .designs import BITSTREAM, PORTS, Design
from .patch import Change, Kind, Patch, Patches
from .random_faults import nudged

SWITCH_BOXES, CONNECTION_BOXES, TABLES = (0x01, 0x02), (0x03, 0x04), 0x80
"""Features of the address map."""
REGISTER_ON = 1 << 8


def writes(design: Design) -> Iterator[tuple[int, int, int]]:
    """Each line's number, address and data."""
    for number, line in enumerate(design.lines(BITSTREAM)):
        address, data = line.split()
        yield number, int(address, 16), int(data, 16)


def feature(address: int) -> int:
    return address >> 16 & 0xFF


def sampled(design: Design, random: Random) -> list[tuple[int, int, int]]:
    """With few of the words of tables, which would crowd out the other writes."""
    return [write for write in writes(design) if feature(write[1]) < TABLES or random.random() < 0.1]


def rewritten(line: int, address: int, data: int) -> Patch:
    return [Change(BITSTREAM, line, f"{address:08X} {data:08X}")]


def mux_unconfigured(design: Design, _: Random) -> Patches:
    for line, address, _data in writes(design):
        if feature(address) in SWITCH_BOXES:
            yield [Change(BITSTREAM, line, "")]


def flipped(line: int, address: int, data: int, random: Random) -> Patch:
    """Mostly among the low bits, which every register has."""
    width = 32 if random.random() < 0.2 else min(max(data.bit_length() + 1, 4), 32)
    return rewritten(line, address, data ^ 1 << random.randrange(width))


def box_bit(design: Design, random: Random) -> Patches:
    """A selector, or a track's register."""
    for line, address, data in writes(design):
        if feature(address) in SWITCH_BOXES and random.random() < 0.3:
            yield rewritten(line, address, data ^ REGISTER_ON)
        elif feature(address) in SWITCH_BOXES + CONNECTION_BOXES:
            yield flipped(line, address, data, random)


def core_bit(design: Design, random: Random) -> Patches:
    """An instruction, a controller's setting or a table's word."""
    for line, address, data in sampled(design, random):
        if feature(address) not in SWITCH_BOXES + CONNECTION_BOXES:
            yield flipped(line, address, data, random)


def lost_write(design: Design, random: Random) -> Patches:
    """A write is dropped, or goes to a nearby address."""
    for line, address, data in sampled(design, random):
        if random.random() < 0.5:
            yield [Change(BITSTREAM, line, "")]
        else:
            yield rewritten(line, address ^ 1 << 8 * random.randrange(4) + random.randrange(2), data)


def port(design: Design, random: Random) -> Patches:
    """A port's column or cycle, or a number of its transfer."""
    lines = design.lines(PORTS)
    for line in range(lines.index('  "inputs": ['), len(lines)):
        if found := re.fullmatch(r'( *(?:"(?:x|cycle|first)": )?)(-?\d+)(,?)', lines[line]):
            yield [Change(PORTS, line, f"{found[1]}{nudged(int(found[2]), random)}{found[3]}")]


KINDS = [
    Kind("mux-unconfigured", "bitstream", mux_unconfigured),
    Kind("random-box-bit", "bitstream", box_bit),
    Kind("random-core-bit", "bitstream", core_bit),
    Kind("random-write", "bitstream", lost_write),
    Kind("random-port", "bitstream", port),
]
