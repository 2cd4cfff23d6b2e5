"""Small edits to a CoreIR kernel. Each changes it in place, or returns False where it does not apply."""

import re
from collections.abc import Callable
from random import Random

from .corpus import Json, instances, is_pe, operation

WORD_OPERAND = re.compile(r"(?!self\.).*\.data\d")
BIT_OPERAND = re.compile(r"(?!self\.).*\.bit\d")
REGISTER = "mutant_register"


def feeds(kernel: Json, port: re.Pattern[str] = WORD_OPERAND) -> list[tuple[list[str], int]]:
    """Each connection into a PE operand, with the index of its driver: CoreIR lists the ends in either order."""
    return [(ends, 1 - sink) for ends in kernel["connections"] for sink in (0, 1) if port.fullmatch(ends[sink])]


def owner(path: str) -> str:
    return path.partition(".")[0]


def upstream_drivers(kernel: Json) -> dict[str, set[str]]:
    """For each PE, the words that enter the PEs which feed it, and the kernel's inputs. None closes a loop."""
    direct: dict[str, set[str]] = {}
    for ends, driver in feeds(kernel):
        direct.setdefault(owner(ends[1 - driver]), set()).add(ends[driver])
    inputs = {path for paths in direct.values() for path in paths if owner(path) == "self"}
    return {pe: inputs.union(paths, *(direct.get(owner(path), ()) for path in paths)) for pe, paths in direct.items()}


def flip_constant(kernel: Json, random: Random, widths: range) -> bool:
    literals = [
        instance["modargs"]["value"]
        for instance in instances(kernel).values()
        if operation(instance) == "coreir.const" and instance["genargs"]["width"][1] in widths
    ]
    if not literals:
        return False
    literal = random.choice(literals)
    width, digits = literal[1].split("'h")
    literal[1] = f"{width}'h{int(digits, 16) ^ 1 << random.randrange(int(width)):0{len(digits)}x}"
    return True


def flip_instruction_bit(_source: Json, mapped: Json, random: Random) -> bool:
    return flip_constant(mapped, random, range(63, 85))


def change_constant(source: Json, _mapped: Json, random: Random) -> bool:
    """In the source: the mapped side keeps its constants inside instructions."""
    return flip_constant(source, random, range(16, 17))


def change_rom_word(_source: Json, mapped: Json, random: Random) -> bool:
    roms = [instance for instance in instances(mapped).values() if operation(instance) == "memory.rom2"]
    if not roms:
        return False
    rom = random.choice(roms)
    words = rom["modargs"]["init"][1]
    words[random.randrange(min(len(words), rom["genargs"]["depth"][1]))] ^= 1 << random.randrange(15)
    return True


def swap_operands(_source: Json, mapped: Json, random: Random) -> bool:
    pes = [name for name, instance in instances(mapped).items() if is_pe(instance)]
    if not pes:
        return False
    pe, port = random.choice(pes), random.choice([WORD_OPERAND, BIT_OPERAND])
    operands = [(ends, driver) for ends, driver in feeds(mapped, port) if owner(ends[1 - driver]) == pe]
    if len({ends[driver] for ends, driver in operands}) < 2:
        return False
    (a, i), (b, j) = random.sample(operands, 2)
    a[i], b[j] = b[j], a[i]
    return a[i] != b[j]


def rewire_operand(_source: Json, mapped: Json, random: Random) -> bool:
    if not (operands := feeds(mapped)):
        return False
    ends, driver = random.choice(operands)
    others = sorted(upstream_drivers(mapped)[owner(ends[1 - driver])] - {ends[driver]})
    if others:
        ends[driver] = random.choice(others)
    return bool(others)


def add_register(_source: Json, mapped: Json, random: Random) -> bool:
    if not (operands := feeds(mapped)):
        return False
    ends, driver = random.choice(operands)
    mapped["instances"][REGISTER] = {
        "genref": "coreir.reg",
        "genargs": {"width": ["Int", 16]},
        "modargs": {"clk_posedge": ["Bool", True], "init": [["BitVector", 16], "16'hxxxx"]},
    }
    mapped["connections"].append([ends[driver], f"{REGISTER}.in"])
    ends[driver] = f"{REGISTER}.out"
    return True


def drop_register(_source: Json, mapped: Json, random: Random) -> bool:
    registers = [name for name, instance in instances(mapped).items() if operation(instance) == "coreir.reg"]
    if not registers:
        return False
    name = random.choice(registers)
    drivers = [ends[1 - sink] for ends in mapped["connections"] for sink in (0, 1) if ends[sink] == f"{name}.in"]
    if not drivers:
        return False
    bypassed = ([drivers[0] if path == f"{name}.out" else path for path in ends] for ends in mapped["connections"])
    mapped["connections"] = [ends for ends in bypassed if name not in map(owner, ends)]
    del mapped["instances"][name]
    return True


# With their weights. Instruction bits lead, since they give the most varied mutants and the most equivalent ones.
MUTATIONS: dict[Callable[[Json, Json, Random], bool], int] = {
    flip_instruction_bit: 8,
    swap_operands: 3,
    rewire_operand: 3,
    change_constant: 2,
    change_rom_word: 1,
    add_register: 2,
    drop_register: 1,
}
