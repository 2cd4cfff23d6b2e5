"""Known mistakes in lowering, mapping and pipelining a kernel."""

from dataclasses import replace

from . import instruction as pe
from .netlist import Netlist, Op, mistake
from .patch import Patches

SIGNED = ("div", "rem", "min", "max", "lt", "le", "mul_middle", "mul_high")
UNSIGNED = {"dataflow.ashr": "dataflow.lshr"} | {f"dataflow.s{name}": f"dataflow.u{name}" for name in SIGNED}


def performing(netlist: Netlist, *opcodes: int) -> list[Op]:
    return [op for op in netlist.all("fabric.pe") if pe.OPCODE.of(op) in opcodes]


def signed_as_unsigned(netlist: Netlist) -> Patches:
    for op in netlist.all(*UNSIGNED):
        yield [replace(op, kind=UNSIGNED[op.kind]).change()]


def constant_sign_extended(netlist: Netlist) -> Patches:
    """From the fewest bits that hold it, so 1 becomes -1."""
    for op in netlist.all("dataflow.constant"):
        if op.type == "i16" and 0 < (value := op.number("value")) < 1 << 15:
            yield [op.having(value=value - (1 << value.bit_length())).change()]


def mux_arms_swapped(netlist: Netlist) -> Patches:
    for op in performing(netlist, pe.SELECT):
        yield [pe.exchanged(op, "data0", "data1").change()]


def product_not_sign_extended(netlist: Netlist) -> Patches:
    for op in performing(netlist, pe.MIDDLE_PRODUCT, pe.HIGH_PRODUCT, pe.SHIFTED_PRODUCT):
        yield [pe.SIGNED.set(op, 0).change()]


def comparison_without_carry(netlist: Netlist) -> Patches:
    for op in performing(netlist, pe.SUBTRACT):
        if netlist.uses(f"{op.result}#1"):
            yield [pe.CONSTANTS["bit0"].set(op, 0).change()]


def flag_left_at_default(netlist: Netlist) -> Patches:
    for op in netlist.all("fabric.pe"):
        if netlist.uses(f"{op.result}#1"):
            yield [pe.CONDITION.set(op, 0).change()]


def select_in_data_slot(netlist: Netlist) -> Patches:
    """The select bit is numbered with the words: it pushes those after it along, or lands on the wrong bit pin."""
    for op in performing(netlist, pe.SELECT):
        pushed = pe.exchanged(op, "data1", "data2")
        yield [pushed.change()]
        yield [pe.exchanged(pushed, "data0", "data1").change()]
        yield [pe.exchanged(op, "bit0", "bit2").change()]


def bit_path_unbalanced(netlist: Netlist) -> Patches:
    for register in netlist.all("fabric.register"):
        if register.type == "i1":
            for op, position in netlist.uses(register.result):
                yield [op.reading(position, register.operands[0]).change()]
    for op in netlist.all("fabric.pe"):
        for pin in pe.pins(op):
            if pin.startswith("bit") and pe.MODES[pin].of(op) == pe.DELAYED:
                yield [pe.MODES[pin].set(op, pe.DIRECT).change()]


def rom_latency_missing(netlist: Netlist) -> Patches:
    """The ROM's word comes a cycle later than the paths beside it, or its port, allow for."""
    for rom in netlist.all("fabric.rom"):
        for op, position in netlist.uses(rom.result):
            if op.kind == "cgra.output":
                yield [op.having(cycle=op.number("cycle") - 1).change()]
            else:
                yield [netlist.delayed(op, position, 1)]


KINDS = [
    mistake("signed-as-unsigned", "dataflow", signed_as_unsigned),
    mistake("constant-sign-extended", "dataflow", constant_sign_extended),
    mistake("mux-arms-swapped", "mapped", mux_arms_swapped),
    mistake("product-not-sign-extended", "mapped", product_not_sign_extended),
    mistake("comparison-without-carry", "mapped", comparison_without_carry),
    mistake("flag-left-at-default", "mapped", flag_left_at_default),
    mistake("select-in-data-slot", "mapped", select_in_data_slot),
    mistake("bit-path-unbalanced", "pipelined", bit_path_unbalanced),
    mistake("rom-latency-missing", "pipelined", rom_latency_missing),
]
