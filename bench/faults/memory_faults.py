"""Known mistakes in scheduling an application and mapping its buffers."""

from collections.abc import Iterator

from .netlist import Netlist, Op, array, linear_map, mistake
from .patch import Patches

FETCH_WIDTHS = (2, 4)
PREFIXES = {"fabric.storage": ("write_", "read_"), "fabric.generator": ("",)}
"""Of the attributes of a unit's controllers."""


def schedule(statement: Op) -> tuple[int, list[int]]:
    """Its first cycle and its strides."""
    loops = range(len(statement.numbers("extents")))
    (first,) = statement.at("schedule", tuple(0 for _ in loops))
    return first, [statement.at("schedule", tuple(int(at == loop) for at in loops))[0] - first for loop in loops]


def latency_of_wrong_buffer(netlist: Netlist) -> Patches:
    """A reader starts as if its buffer had the latency of another. The host's have none."""
    statements, ports = netlist.named("stream.statement"), netlist.named("cgra.output")
    latencies = dict.fromkeys(netlist.named("stream.feed"), 0)
    latencies |= {name: ports[name].number("cycle") for name in netlist.named("stream.write")}
    for read in netlist.all("stream.read"):
        reader, right = statements[read.text("statement")], latencies[read.text("buffer")]
        first, strides = schedule(reader)
        for wrong in sorted(set(latencies.values())):
            if wrong < right:
                yield [reader.having(schedule=linear_map(first + wrong - right, strides)).change()]


def load_ahead_of_store(netlist: Netlist) -> Patches:
    """A statement that reads its own results runs faster than they come round, from some loop inwards."""
    statements, writes = netlist.named("stream.statement"), netlist.named("stream.write")
    for read in netlist.all("stream.read"):
        write = writes.get(read.text("buffer"))
        if write and write.text("statement") == read.text("statement"):
            statement = statements[read.text("statement")]
            first, strides = schedule(statement)
            for outer in range(len(strides)):
                faster = [*strides[:outer], *(max(stride // 2, 1) for stride in strides[outer:])]
                if faster != strides:
                    yield [statement.having(schedule=linear_map(first, faster)).change()]


def is_delay_line(netlist: Netlist, op: Op) -> bool:
    while op.kind == "fabric.register":
        op = netlist.makers[op.operands[0]]
    return op.kind in ("fabric.leave", "fabric.storage", "cgra.input")


def shift_register_too_long(netlist: Netlist) -> Patches:
    for latency in sorted({op.number("cycle") for op in netlist.all("fabric.leave")} - {0}):
        for op in netlist.all("fabric.register"):
            if is_delay_line(netlist, op):
                yield [netlist.delayed(op, 0, latency)]


def controllers(netlist: Netlist) -> Iterator[tuple[Op, str]]:
    return ((op, prefix) for op in netlist.all(*PREFIXES) for prefix in PREFIXES[op.kind])


def strides_for_differences(netlist: Netlist) -> Patches:
    for op, prefix in controllers(netlist):
        extents = op.numbers(f"{prefix}extents")
        for key in (f"{prefix}value_steps", f"{prefix}cycle_steps"):
            strides: list[int] = []
            inside = 0
            for extent, step in zip(reversed(extents), reversed(op.numbers(key)), strict=True):
                strides.insert(0, step + inside)
                inside += strides[0] * (extent - 1)
            if strides != op.numbers(key):
                yield [op.having(**{key: array(strides)}).change()]


def distance_off_by_one(netlist: Netlist) -> Patches:
    for op in netlist.all("fabric.storage"):
        for key in ("read_cycle", "read_value"):
            for step in (-1, 1):
                if op.number(key) + step >= 0:
                    yield [op.having(**{key: op.number(key) + step}).change()]


def outer_extents_divided(netlist: Netlist) -> Patches:
    """The fabric fetches single words, so the innermost extent is right as it is."""
    for op, prefix in controllers(netlist):
        extents = op.numbers(f"{prefix}extents")
        for width in FETCH_WIDTHS if len(extents) > 1 else ():
            divided = [*(-(-extent // width) for extent in extents[:-1]), extents[-1]]
            yield [op.having(**{f"{prefix}extents": array(divided)}).change()]


KINDS = [
    mistake("latency-of-wrong-buffer", "scheduled", latency_of_wrong_buffer),
    mistake("load-ahead-of-store", "scheduled", load_ahead_of_store),
    mistake("shift-register-too-long", "memory", shift_register_too_long),
    mistake("strides-for-differences", "memory", strides_for_differences),
    mistake("distance-off-by-one", "memory", distance_off_by_one),
    mistake("outer-extents-divided", "memory", outer_extents_divided),
]
