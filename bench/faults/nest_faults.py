"""Mistakes in splitting wide integers, and in planning conditions, edges, scans and lanes."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import replace

from .netlist import Netlist, Op, mistake
from .patch import Patches


def moved(text: str, step: int) -> str:
    """An affine map, with `step` added to its last result."""
    return text.removesuffix(")>") + f" + {step})>"


def carry_dropped(netlist: Netlist) -> Patches:
    """A carry is a comparison of a sum with one of its operands."""
    for op in netlist.all("dataflow.ult"):
        total, operand = op.operands
        if netlist.makers[total].kind == "dataflow.add" and operand in netlist.makers[total].operands:
            yield [op.reading(1, total).change()]
            yield [replace(op, kind="dataflow.ule").change()]


def words_exchanged(netlist: Netlist) -> Patches:
    for first, second in itertools.combinations(netlist.all("stream.export"), 2):
        elements = [op.attributes["element"] for op in (first, second)]
        if first.number("array") == second.number("array") and elements[0].replace(", 0)>", ", 1)>") == elements[1]:
            yield [first.having(element=elements[1]).change(), second.having(element=elements[0]).change()]


def indices(netlist: Netlist, network: str) -> Iterator[Op]:
    ports = netlist.named("cgra.input")
    return (op for op in netlist.all("stream.index") if ports[op.text("name")].type == network)


def guard_off_by_one(netlist: Netlist) -> Patches:
    for op, step in itertools.product(indices(netlist, "i1"), (-1, 1)):
        yield [op.having(value=moved(op.attributes["value"], step)).change()]


def edge_from_wrong_pixel(netlist: Netlist) -> Patches:
    """A margin repeats the pixel beside the border, as a mirror would."""
    copies = {op.text("statement") for op in netlist.all("stream.write") if "load" in op.attributes}
    for op in netlist.all("stream.read"):
        if op.text("statement") in copies and (found := re.search(r"(?<=, )\d+(?=\)>$)", op.attributes["iteration"])):
            yield [op.having(iteration=moved(op.attributes["iteration"], -1 if int(found[0]) else 1)).change()]


def scan_off_by_one(netlist: Netlist) -> Patches:
    """A scan compares the subscript with the position of the next element."""
    ports = netlist.named("cgra.input")
    for op in indices(netlist, "i16"):
        if any(user.kind == "dataflow.eq" for user, _ in netlist.uses(ports[op.text("name")].result)):
            yield [op.having(value=moved(op.attributes["value"], 1)).change()]


def stale_update(netlist: Netlist) -> Patches:
    """An update starts from the value before the last, which is the hazard of a histogram or an interleaved sum."""
    writes = netlist.named("stream.write")
    for op in netlist.all("stream.read"):
        write, iteration = writes.get(op.text("buffer")), op.attributes["iteration"]
        if write and write.text("statement") == op.text("statement") and (last := re.search(r"(d\d) - 1\b", iteration)):
            older = iteration.replace(last[0], f"{last[1]} - 1 - ({last[1]} + 1) mod 2")
            yield [op.having(iteration=older).change()]


def lane_reads_wrong_bank(netlist: Netlist) -> Patches:
    feeds = netlist.named("stream.feed")
    for op, (name, other) in itertools.product(netlist.all("stream.read"), feeds.items()):
        if (own := feeds.get(op.text("buffer"))) and own != other and own.number("array") == other.number("array"):
            yield [op.having(buffer=f'"{name}"').change()]


KINDS = [
    mistake("carry-dropped", "dataflow", carry_dropped),
    mistake("words-exchanged", "dataflow", words_exchanged),
    mistake("guard-off-by-one", "dataflow", guard_off_by_one),
    mistake("edge-from-wrong-pixel", "dataflow", edge_from_wrong_pixel),
    mistake("scan-off-by-one", "dataflow", scan_off_by_one),
    mistake("stale-update", "dataflow", stale_update),
    mistake("lane-reads-wrong-bank", "dataflow", lane_reads_wrong_bank),
]
