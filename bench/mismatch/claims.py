"""Claims about a module, as the instructions of a bridge. Icarus has shown each to be true or false."""

import random
from dataclasses import dataclass
from pathlib import Path

from .simulate import VECTORS

POINTS = 2


@dataclass(frozen=True)
class Claim:
    """For each value of `{b, a}` that is a key of `table`, the bits of `y` in `mask` have that value."""

    name: str
    table: dict[int, int]
    mask: int
    is_true: bool

    def function(self) -> str:
        """Poison stands where nothing is claimed."""
        values = sum((value | 0x100) << (16 * vector) for vector, value in self.table.items())
        wide = f"i{16 * VECTORS}"
        return f"""func.func @{self.name}(%inputs: i8) -> i8 {{
  %table = arith.constant {values:#x} : {wide}
  %four = arith.constant 4 : {wide}
  %row = arith.extui %inputs : i8 to {wide}
  %offset = arith.shli %row, %four : {wide}
  %shifted = arith.shrui %table, %offset : {wide}
  %entry = arith.trunci %shifted : {wide} to i9
  %zero = arith.constant 0 : i9
  %is_claimed = arith.cmpi slt, %entry, %zero : i9
  %value = arith.trunci %entry : i9 to i8
  %poison = ub.poison : i8
  %result = arith.select %is_claimed, %value, %poison : i8
  return %result : i8
}}
"""


def claims(results: list[set[str]], chance: random.Random) -> list[Claim]:
    """The table of the steady results is true, and a copy with one wrong bit is false. Where a bit is x or depends on
    the past, it is false both that it is 0 and that it is 1, so that whichever Yosys makes of it is tried."""
    steady = {vector: int(min(seen), 2) for vector, seen in enumerate(results) if is_steady(seen)}
    made = []
    if steady:
        flipped = chance.choice(list(steady))
        wrong = {**steady, flipped: steady[flipped] ^ (1 << chance.randrange(8))}
        made += [Claim("table", steady, 0xFF, True), Claim("mutant", wrong, 0xFF, False)]
    unsteady = [
        (vector, bit)
        for vector, seen in enumerate(results)
        for bit in range(8)
        if not is_steady({result[7 - bit] for result in seen})
    ]
    for vector, bit in chance.sample(unsteady, min(POINTS, len(unsteady))):
        made += [Claim(f"at{vector}_bit{bit}_is{level}", {vector: level << bit}, 1 << bit, False) for level in (0, 1)]
    return made


def is_steady(seen: set[str]) -> bool:
    return len(seen) == 1 and set(min(seen)) <= {"0", "1"}


def write_bridge(source: Path, latency: int, made: list[Claim]) -> Path:
    (source.parent / "oracle.mlir").write_text("".join(claim.function() for claim in made))
    instructions = "".join(f'{claim.name}.results.result = "y & 8\'d{claim.mask}"\n' for claim in made)
    bridge = source.parent / "bridge.toml"
    bridge.write_text(f"""version = 1
latency = {latency}
implementation = {{ sources = ["{source.name}"], top = "unit" }}
oracle.mlir = "oracle.mlir"
drive = {{ a = "inputs[3:0]", b = "inputs[7:4]" }}

[instructions]
{instructions}""")
    return bridge
