"""Random edits of the stages that are MLIR. They keep the types right, so that the files still parse."""

import re
from dataclasses import replace
from random import Random

from . import instruction as pe
from .designs import STAGES
from .netlist import Netlist, Op, random_edit
from .patch import Patches

NETLISTS = STAGES[: STAGES.index("bitstream")]
WORDS = "add sub mul and or xor shl lshr ashr umin umax smin smax umul_middle smul_middle umul_high smul_high"
FAMILIES = [
    [f"dataflow.{name}" for name in names.split()]
    for names in (WORDS, "eq ne ult ule slt sle", "fadd fsub fmul fmin fmax")
]
BIT_FAMILY = ["dataflow.and", "dataflow.or", "dataflow.xor"]
NUMBERS = re.compile(r"(read_|write_)?(value|cycle|extents)(_steps)?|contents|first|last|track")
MAPS = ("iteration", "schedule", "cycles", "positions", "value", "element")
LITERAL = re.compile(r"(?<![\w])-?\d+")


def nudged(number: int, random: Random) -> int:
    """Keeps the sign, since most counts must not be negative."""
    near = number + random.choice((-2, -1, -1, 1, 1, 2))
    return near if random.random() < 0.7 and (near < 0) == (number < 0) else number ^ 1 << random.randrange(4)


def is_well_formed(netlist: Netlist, op: Op) -> bool:
    """Leaves out the numbers that the parser is known to refuse, since they would not reach a validator."""
    if (op.kind, op.type) == ("dataflow.constant", "i1"):
        return op.number("value") in (0, 1)
    if op.kind == "stream.export":
        statement = (netlist.named("stream.feed") | netlist.named("stream.write"))[op.text("buffer")].text("statement")
        return is_within(op, netlist.named("stream.statement")[statement])
    if op.kind == "stream.statement":
        writes = {
            name for name, write in netlist.named("stream.write").items() if write.text("statement") == op.text("name")
        }
        if not all(is_within(export, op) for export in netlist.all("stream.export") if export.text("buffer") in writes):
            return False
    return all(min(op.numbers(key), default=1) > 0 for key in op.attributes if key.endswith("extents"))


def is_within(export: Op, statement: Op) -> bool:
    bounds = zip(export.numbers("first"), export.numbers("last"), statement.numbers("extents"), strict=True)
    return all(first <= last < extent for first, last, extent in bounds)


def operation(netlist: Netlist, random: Random) -> Patches:
    """Another operation, or a flipped bit in one field of an instruction."""
    for op in netlist.ops:
        if op.kind == "fabric.pe":
            used = [pin for pin in pe.PIN_BITS if pin in pe.pins(op) or pe.CONSTANTS[pin].of(op)] or ["data0"]
            pin = random.choice(used)
            others = (pe.SIGNED, pe.TABLE, pe.CONDITION, random.choice(list(pe.CONSTANTS.values())))
            field = random.choice((pe.OPCODE, pe.OPCODE, pe.MODES[pin], pe.CONSTANTS[pin], random.choice(others)))
            yield [field.set(op, field.of(op) ^ 1 << random.randrange(field.width)).change()]
        for family in FAMILIES:
            if op.kind in family:
                choices = BIT_FAMILY if netlist.types[op.operands[0]] == "i1" else family
                yield [replace(op, kind=random.choice(choices)).change()]


def number(netlist: Netlist, random: Random) -> Patches:
    """A constant, a table's entry, a cycle, an extent, a step or a track."""
    for op in netlist.ops:
        for key, text in op.attributes.items():
            found = list(LITERAL.finditer(text))
            if NUMBERS.fullmatch(key) and found and not text.startswith("affine"):
                old = random.choice(found)
                edited = op.having(**{key: f"{text[: old.start()]}{nudged(int(old[0]), random)}{text[old.end() :]}"})
                if is_well_formed(netlist, edited):
                    yield [edited.change()]


def affine_map(netlist: Netlist, random: Random) -> Patches:
    """One result of a map gains or loses a constant or an index."""
    for op in netlist.ops:
        for key in MAPS:
            found = re.fullmatch(r"affine_map<\((.+)\) -> \((.+)\)>", op.attributes.get(key, ""))
            # The `element` of a write is only for messages.
            if found and op.kind != "stream.write":
                results = found[2].split(", ")
                term = random.choice(("1", "1", str(random.randint(2, 40)), random.choice(found[1].split(", "))))
                results[random.randrange(len(results))] += f" {random.choice('+-')} {term}"
                yield [op.having(**{key: f"affine_map<({found[1]}) -> ({', '.join(results)})>"}).change()]


def wire(netlist: Netlist, random: Random) -> Patches:
    """Two operands change places, or one takes a value from nearby: on the same tile, or a few lines up."""
    for index, op in enumerate(netlist.ops):
        if not op.operands:
            continue
        position = random.randrange(len(op.operands))
        old = op.operands[position]
        if "tile" in op.attributes:
            tile = op.attributes["tile"]
            near = [value for other in netlist.ops if other.attributes.get("tile") == tile for value in other.operands]
        else:
            near = [value for other in netlist.ops[max(index - 12, 0) : index] for value in other.values]
        if choices := [value for value in near if netlist.types[value] == netlist.types[old] and value != old]:
            new = random.choice(choices)
            edited = op.reading(op.operands.index(new), old) if new in op.operands else op
            yield [edited.reading(position, new).change()]


def register(netlist: Netlist, random: Random) -> Patches:
    """One register more or less."""
    for op in netlist.ops:
        if op.kind == "fabric.track":
            yield [op.having(registered="false" if op.attributes["registered"] == "true" else "true").change()]
        elif op.operands and "tile" not in op.attributes:
            position = random.randrange(len(op.operands))
            maker = netlist.makers[op.operands[position]]
            if maker.kind == "fabric.register" and random.random() < 0.7:
                yield [op.reading(position, maker.operands[0]).change()]
            else:
                yield [netlist.delayed(op, position, 1)]


KINDS = [
    *(random_edit("random-operation", stage, operation) for stage in NETLISTS),
    *(random_edit("random-number", stage, number) for stage in NETLISTS),
    *(random_edit("random-map", stage, affine_map) for stage in NETLISTS),
    *(random_edit("random-wire", stage, wire) for stage in NETLISTS),
    *(random_edit("random-register", stage, register) for stage in NETLISTS[NETLISTS.index("pipelined") :]),
]
