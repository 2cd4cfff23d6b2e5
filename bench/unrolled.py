"""The memory stage's proof as a bounded model checker would pose it: every cycle of one frame, from reset.

The hardware is that of `controller.rs` and `rtl/storage.rs` in `src/fabric/src`, in the default architecture. The
kernels are cut out: a `fabric.leave` shows a free word in each cycle, and a `fabric.enter` is a tap.
"""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from .session import BenchError
from .smt import Query, Term, bits, number, truth
from .stages import Operation, Point, Stage, points

WORD_BITS, COUNTER_BITS, CYCLE_BITS, VALUE_BITS = 16, 24, 32, 32
ADDRESS_BITS = {"register file": 5, "memory tile": 11, "global buffer": 17}
WORD = bits(WORD_BITS)


@dataclass(frozen=True)
class Size:
    cycles: int
    claims: int


class Controller:
    """Nested counters and two sums of differences, from their reset values."""

    def __init__(self, query: Query, operation: Operation, prefix: str = "") -> None:
        self.query = query
        self.levels = [operation.numbers(prefix + key) for key in ("extents", "cycle_steps", "value_steps")]
        self.counters = [number(COUNTER_BITS, 0) for _ in self.levels[0]]
        self.cycle = number(CYCLE_BITS, operation.number(prefix + "cycle"))
        self.value = number(VALUE_BITS, operation.number(prefix + "value"))
        self.is_done = truth(False)

    def tick(self, now: int) -> tuple[Term, Term]:
        """Whether it fires in the cycle `now`, and with which value."""
        q, cycle, value = self.query, self.cycle, self.value
        extents, cycle_steps, value_steps = self.levels
        fires = q.all(q.negate(self.is_done), q.equal(number(CYCLE_BITS, now), cycle))
        at_end = [
            q.equal(counter, number(COUNTER_BITS, n - 1)) for counter, n in zip(self.counters, extents, strict=True)
        ]
        is_last = q.all(*at_end)
        carry = q.all(fires, q.negate(is_last))
        for level, counter in reversed(list(enumerate(self.counters))):
            advances, carry = q.all(carry, q.negate(at_end[level])), q.all(carry, at_end[level])
            kept = q.choose(carry, number(COUNTER_BITS, 0), counter)
            self.counters[level] = q.choose(advances, q.add(COUNTER_BITS, counter, 1), kept)
            self.cycle = q.choose(advances, q.add(CYCLE_BITS, cycle, cycle_steps[level]), self.cycle)
            self.value = q.choose(advances, q.add(VALUE_BITS, value, value_steps[level]), self.value)
        self.is_done = q.choose(q.all(fires, is_last), truth(True), self.is_done)
        return fires, value


def transfers(port: Operation) -> dict[int, int]:
    """The position in its array of the word that passes a port of the host, by cycle."""
    return {
        port.at("cycles", point)[0] + port.number("cycle"): port.at("positions", point)[0]
        for point in points(port.numbers("extents"))
    }


class Hardware:
    """What each wire of `memory.mlir` carries in each cycle. Only what a tap or an output depends on is built."""

    def __init__(self, query: Query, stage: Stage, cycles: int) -> None:
        self.query, self.cycles = query, cycles
        self.drivers = {operation.result: operation for operation in stage.operations}
        self.traces: dict[str, list[Term]] = {}
        self.inputs: dict[tuple[int, int], Term] = defaultdict(lambda: query.variable(WORD))
        """By array and position."""

    def trace(self, wire: str) -> list[Term]:
        if wire not in self.traces:
            self.traces[wire] = list(itertools.islice(self.run(self.drivers[wire]), self.cycles))
        return self.traces[wire]

    def run(self, operation: Operation) -> Iterator[Term]:
        q = self.query
        match operation.kind:
            case "fabric.leave":
                while True:
                    yield q.variable(bits(int(operation.type[1:])))
            case "cgra.input":
                array, positions = operation.number("array"), transfers(operation)
                for now in itertools.count():
                    yield self.inputs[array, positions[now]] if now in positions else q.variable(WORD)
            case "fabric.register":
                yield q.variable(bits(int(operation.type[1:])))
                yield from self.trace(operation.operands[0])
            case "fabric.pe" if self.drivers[operation.operands[0]].kind == "cgra.input":
                # It clears the bits above a narrow element. Like the kernels, it is left out but for its cycle.
                yield q.variable(WORD)
                yield from self.trace(operation.operands[0])
            case "fabric.generator":
                controller = Controller(q, operation)
                for now in itertools.count():
                    _, value = controller.tick(now)
                    if operation.type == "i1":
                        is_negative = q.equal(q.extract(value, VALUE_BITS - 1, 1), number(1, 1))
                        yield q.choose(is_negative, number(1, 0), number(1, 1))
                    else:
                        yield q.extract(value, 0, WORD_BITS)
            case "fabric.storage":
                yield from self.storage(operation)
            case other:
                raise BenchError(f"cannot unroll {other}")

    def storage(self, operation: Operation) -> Iterator[Term]:
        """A write lands at the end of its cycle. What is read appears in the next, and stays."""
        q, width = self.query, ADDRESS_BITS[operation.text("bank")]
        write, read = Controller(q, operation, "write_"), Controller(q, operation, "read_")
        words, shown = q.variable(f"(Array {bits(width)} {WORD})"), q.variable(WORD)
        for now, incoming in enumerate(self.trace(operation.operands[0])):
            yield shown
            reads, address = read.tick(now)
            if q.known(reads) != [0]:
                shown = q.choose(reads, q.apply(WORD, "select", words, q.extract(address, 0, width)), shown)
            writes, address = write.tick(now)
            if q.known(writes) != [0]:
                words = q.choose(
                    writes, q.apply(words.sort, "store", words, q.extract(address, 0, width), incoming), words
                )


class Schedule:
    """What `scheduled.mlir` promises."""

    def __init__(self, stage: Stage) -> None:
        self.stage, self.statements = stage, stage.named("stream.statement")
        self.buffers = stage.named("stream.feed") | stage.named("stream.write")
        self.taps, self.results = stage.named("cgra.input"), stage.named("cgra.output")
        shapes = (re.findall(r"(\d+)x", array.text("type")) for array in stage.all("cgra.array"))
        self.shapes = [[int(extent) for extent in shape] for shape in shapes]

    def iterations(self, operation: Operation) -> Iterator[Point]:
        return points(self.statements[operation.text("statement")].numbers("extents"))

    def cycle(self, operation: Operation, port: Operation, point: Point) -> int:
        """When an iteration of the operation's statement passes a port of the kernel."""
        return self.statements[operation.text("statement")].at("schedule", point)[0] + port.number("cycle")

    def element(self, operation: Operation, point: Point) -> tuple[int, int]:
        """The array and the position that a feed or an export names."""
        array, position = operation.number("array"), 0
        for extent, index in zip(self.shapes[array], operation.at("element", point), strict=True):
            position = position * extent + index
        return array, position


def claims(query: Query, schedule: Schedule, memory: Stage, hardware: Hardware) -> Iterator[Term]:
    enters, leaves = memory.named("fabric.enter"), memory.named("fabric.leave")

    def word(name: str, point: Point) -> Term:
        buffer = schedule.buffers[name]
        if buffer.kind == "stream.feed":
            return hardware.inputs[schedule.element(buffer, point)]
        return hardware.trace(leaves[name].result)[schedule.cycle(buffer, schedule.results[name], point)]

    for use in schedule.stage.all("stream.read") + schedule.stage.all("stream.index"):
        port, trace = schedule.taps[use.text("name")], hardware.trace(enters[use.text("name")].operands[0])
        for point in filter(use.applies, schedule.iterations(use)):
            if use.kind == "stream.read":
                wanted = word(use.text("buffer"), use.at("iteration", point))
            else:
                (index,) = use.at("value", point)
                wanted = number(1, index >= 0) if port.type == "i1" else number(WORD_BITS, index)
            yield query.equal(trace[schedule.cycle(use, port, point)], wanted)

    for export, port in zip(schedule.stage.all("stream.export"), memory.all("cgra.output"), strict=True):
        trace = hardware.trace(port.operands[0])
        sent = {(port.number("array"), position): trace[now] for now, position in transfers(port).items()}
        spans = zip(export.numbers("first"), export.numbers("last"), strict=True)
        for point in itertools.product(*(range(first, last + 1) for first, last in spans)):
            arrived = sent.pop(schedule.element(export, point), None)
            yield query.equal(arrived, word(export.text("buffer"), point)) if arrived else truth(False)
        if sent:
            yield truth(False)


def write(scheduled_file: Path, memory_file: Path, target: Path, *, folds: bool) -> Size:
    """The query is `unsat` if every tap and output gets its word. If it `folds`, the counters are stepped here."""
    query, schedule, memory = Query(folds), Schedule(Stage(scheduled_file)), Stage(memory_file)
    cycles = 1 + max(max(transfers(port)) for port in memory.all("cgra.output"))
    all_claims = list(claims(query, schedule, memory, Hardware(query, memory, cycles)))
    if not all_claims:
        raise BenchError(f"{scheduled_file} promises nothing")
    query.write(target, all_claims)
    return Size(cycles, len(all_claims))
