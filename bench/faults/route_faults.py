"""Known mistakes in routing and retiming."""

import itertools
from collections.abc import Iterator

from . import instruction as pe
from .memory_faults import PREFIXES
from .netlist import Netlist, Op, mistake
from .netlist import netlist as netlist_of
from .patch import Patches

SKEWS = (-2, -1, 1, 2)


def registers(netlist: Netlist) -> list[Op]:
    return [op for op in netlist.all("fabric.track") if op.attributes["registered"] == "true"]


def sinks(netlist: Netlist, track: Op) -> Iterator[tuple[Op, int]]:
    for op, position in netlist.uses(track.result):
        if op.kind == "fabric.track":
            yield from sinks(netlist, op)
        else:
            yield op, position


def wrong_output_port(netlist: Netlist) -> Patches:
    """Two outputs get each other's signal, over routes that exist."""
    for pair in itertools.combinations(netlist.all("cgra.output"), 2):
        if len({netlist.types[op.operands[0]] for op in pair}) == 1:
            yield [
                op.reading(0, other.operands[0]).having(tile=other.attributes["tile"]).change()
                for op, other in itertools.permutations(pair)
            ]


def shared_register_absorbed(netlist: Netlist) -> Patches:
    """A register with several readers moves into one PE, or onto its last track if the pin's register is taken."""
    for register in registers(netlist):
        readers, removed = list(sinks(netlist, register)), register.having(registered="false").change()
        for op, position in readers:
            if len(readers) == 1 or op.kind != "fabric.pe":
                continue
            mode, last = pe.MODES[pe.pins(op)[position]], netlist.makers[op.operands[position]]
            if mode.of(op) == pe.DIRECT:
                yield [removed, mode.set(op, pe.DELAYED).change()]
            elif last.attributes["registered"] == "false" and len(list(sinks(netlist, last))) < len(readers):
                yield [removed, last.having(registered="true").change()]


def own_register_counted(netlist: Netlist) -> Patches:
    """A branch that had a register before retiming is left one short."""

    def place(track: Op) -> tuple[str, ...]:
        return (track.type, *(track.attributes[key] for key in ("tile", "side", "track")))

    own = {place(op) for op in registers(netlist_of(netlist.design, "routed"))}
    for register in registers(netlist):
        branch = [register]
        while (before := netlist.makers[branch[-1].operands[0]]).kind == "fabric.track":
            branch.append(before)
        if own & set(map(place, branch)):
            yield [register.having(registered="false").change()]


def start_skewed_by_row(netlist: Netlist) -> Patches:
    """Every controller in one row starts early or late."""
    units = netlist.all(*PREFIXES)
    for row, skew in itertools.product(sorted({op.numbers("tile")[1] for op in units}), SKEWS):
        moved = [
            (op, {f"{prefix}cycle": op.number(f"{prefix}cycle") + skew for prefix in PREFIXES[op.kind]})
            for op in units
            if op.numbers("tile")[1] == row
        ]
        if all(cycle >= 0 for _, cycles in moved for cycle in cycles.values()):
            yield [op.having(**cycles).change() for op, cycles in moved]


KINDS = [
    mistake("wrong-output-port", "routed", wrong_output_port),
    mistake("shared-register-absorbed", "routed", shared_register_absorbed),
    mistake("own-register-counted", "retimed", own_register_counted),
    mistake("start-skewed-by-row", "retimed", start_skewed_by_row),
]
