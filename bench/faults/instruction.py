"""The fields of the default PE's instruction, as docs/architecture.md lists them."""

import json
from typing import NamedTuple

from .netlist import Op


class Field(NamedTuple):
    low: int
    width: int

    def of(self, pe: Op) -> int:
        return int(pe.text("instruction"), 16) >> self.low & (1 << self.width) - 1

    def set(self, pe: Op, value: int) -> Op:
        text = pe.text("instruction")
        bits = int(text, 16) ^ (self.of(pe) ^ value) << self.low
        return pe.having(instruction=f'"{bits:#0{len(text)}x}"')


OPCODE, SIGNED, TABLE, CONDITION = Field(0, 7), Field(7, 1), Field(8, 8), Field(16, 5)
PIN_BITS = {"data0": 21, "data1": 39, "data2": 57, "bit0": 75, "bit1": 78, "bit2": 81}
MODES = {pin: Field(low, 2) for pin, low in PIN_BITS.items()}
CONSTANTS = {pin: Field(low + 2, 16 if pin.startswith("data") else 1) for pin, low in PIN_BITS.items()}
CONSTANT, DIRECT, DELAYED = 0, 2, 3
"""A pin's modes."""
SUBTRACT, SELECT, MIDDLE_PRODUCT, HIGH_PRODUCT, SHIFT_RIGHT, SHIFTED_PRODUCT = (n << 2 for n in (1, 3, 5, 6, 7, 19))
FLOAT_SUBTRACT = 1 << 2 | 2


def pins(pe: Op) -> list[str]:
    return list(json.loads(pe.attributes["pins"]))


def exchanged(pe: Op, first: str, second: str) -> Op:
    """Two pins of one width change places, with their wires, modes and constants."""
    other = {first: second, second: first}
    new = pe.having(pins=json.dumps([other.get(pin, pin) for pin in pins(pe)]))
    for pin, source in other.items():
        for fields in (MODES, CONSTANTS):
            new = fields[pin].set(new, fields[source].of(pe))
    return new
