"""Faults in the Verilog. A known mistake goes only to a design that uses the part which it breaks."""

import re
from random import Random

from . import instruction as pe
from .designs import Design
from .kernel_faults import performing
from .netlist import netlist
from .patch import Change, Kind, Patch, Patches

OPERATORS = {" + ": " - ", " - ": " + ", " & ": " | ", " | ": " & ", " && ": " || ", " == ": " != ", " ^ ": " | "}
MODULES = (
    "pe",
    "pe_tile",
    "io_tile",
    "controller",
    "memory",
    "register_file",
    "word_switch_box",
    "word_connection_box",
)


def substituted(design: Design, module: str, pattern: str, replacement: str) -> Patch:
    file = f"rtl/{module}.v"
    return [
        Change(file, number, re.sub(pattern, replacement, line))
        for number, line in enumerate(design.lines(file))
        if re.search(pattern, line)
    ]


def shift_fills_zeros(design: Design, _: Random) -> Patches:
    if any(pe.SIGNED.of(op) for op in performing(netlist(design, "retimed"), pe.SHIFT_RIGHT, pe.SHIFTED_PRODUCT)):
        yield substituted(design, "pe", r"\$signed\((\w+)\) >>>", r"\1 >>>")


def subtraction_flips_bit_0(design: Design, _: Random) -> Patches:
    if performing(netlist(design, "retimed"), pe.FLOAT_SUBTRACT):
        yield substituted(design, "pe", r"b \^ 16'h8000", "b ^ 16'h0001")


def constants_lost(design: Design, _: Random) -> Patches:
    """A word of the instruction that holds a constant is written only while the array runs."""
    for word, pin in ((1, "data1"), (2, "data2")):
        if any(pe.CONSTANTS[pin].of(op) for op in netlist(design, "retimed").all("fabric.pe")):
            yield substituted(design, "pe_tile", rf"if \((.*)\) (instruction_{word} <= config)", r"if (run && \1) \2")


def register_too_narrow(design: Design, random: Random) -> Patches:
    if netlist(design, "retimed").all("fabric.storage"):
        for name in ("address", "counter_0", "first_cycle", "last_0"):
            yield substituted(
                design, "controller", rf"reg \[\d+:0\] {name};", f"reg [{random.randint(1, 4)}:0] {name};"
            )


def operator(design: Design, random: Random) -> Patches:
    for module in MODULES:
        file = f"rtl/{module}.v"
        places = [
            Change(file, number, line.replace(old, new, 1))
            for number, line in enumerate(design.lines(file))
            for old, new in OPERATORS.items()
            if old in line.partition("//")[0]
        ]
        if places:
            yield [random.choice(places)]


KINDS = [
    Kind("shift-fills-zeros", "rtl", shift_fills_zeros),
    Kind("subtraction-flips-bit-0", "rtl", subtraction_flips_bit_0),
    Kind("constants-lost", "rtl", constants_lost),
    Kind("register-too-narrow", "rtl", register_too_narrow),
    Kind("random-operator", "rtl", operator),
]
