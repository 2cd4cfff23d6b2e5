"""The configured array, flattened by Yosys and compared by ABC. Every choice here favours them."""

import re
from dataclasses import dataclass
from pathlib import Path

from . import process, solvers
from .session import BenchError

MEMORY_BYTES = 8_000_000_000
SIDES = ("east", "south", "west", "north")
SETTING = re.compile(
    r"reg (\[\d+:0\] |)(\w+);\n((?:  wire .*\n)*)  always @\(posedge clk\)\n"
    r"    if \(reset\) \2 <= .*\n    else if .* \2 <= config_data.*"
)
INSTANCE = re.compile(r"\n  (\w+) (tile_\d+_\d+) \([^;]*;\n")
STEPS = {
    "reading": "read_verilog *.v; hierarchy -top cgra; proc -norom; opt_expr -mux_bool; opt_clean; memory_collect",
    "flattening": "flatten; hierarchy -top cgra",
    "folding the settings": "setundef -undriven -zero; opt_expr -mux_bool -undriven; opt_clean -purge; opt -fast",
    "mapping memories": "memory -nordff; opt_expr; opt_clean",
    "mapping to gates": "techmap; opt_expr; dffunmap; aigmap; setundef -zero; opt_clean",
    "writing AIGER": "write_aiger -zinit array.aig",
}


@dataclass(frozen=True)
class Attempt:
    outcome: str
    seconds: float
    megabytes: float


def register(kind: str, feature: int, index: int) -> str:
    """The name, in a tile, of the register at an address. ROMs are not covered."""
    if feature == 0 and kind != "memory_tile":
        return f"instruction_{index}" if kind == "pe_tile" else "port_enables"
    if feature in (1, 2):
        return f"{('word', 'bit')[feature - 1]}_switch.{SIDES[index // 32]}_{index % 32}_setting"
    if feature in (3, 4):
        return f"{('word', 'bit')[feature - 3]}_pin_{index}.selector"
    if feature == 0x10:
        return "unit"
    if feature in (0x11, 0x12):
        level, field = divmod(index - 2, 3)
        of_loop = f"{('last', 'cycle_step', 'value_step')[field]}_{level}"
        name = ("first_cycle", "first_value")[index] if index < 2 else of_loop
        return f"storage.{('write', 'read')[feature - 0x11]}_port.{name}"
    raise BenchError(f"feature {feature:#x} of a {kind} cannot be made a constant")


def configure(rtl: Path, bitstream: Path, folder: Path, *, prunes: bool) -> None:
    """Writes the Verilog with constants for its settings and an idle bus. `prunes` drops the tiles without a write."""
    folder.mkdir()
    widths: dict[tuple[str, str], str] = {}
    for path in rtl.glob("*.v"):
        if path.name not in ("testbench.v", "cgra.v"):
            text = path.read_text()
            widths |= {(path.stem, found[2]): found[1] for found in SETTING.finditer(text)}
            (folder / path.name).write_text(SETTING.sub(r"wire \1\2;\n\3", text))
    top = (rtl / "cgra.v").read_text().replace(".config_write(config_write)", ".config_write(1'b0)")
    kinds = {tile: kind for kind, tile in INSTANCE.findall(top)}
    constants, written = "", set()
    for line in bitstream.read_text().splitlines():
        address, data = line.split()
        index, feature, x, y = bytes.fromhex(address)
        tile = f"tile_{x}_{y}"
        path_in_tile = register(kinds[tile], feature, index)
        name = path_in_tile.rpartition(".")[2]
        ranges = [
            width
            for (module, own), width in widths.items()
            if own == name and (module == kinds[tile] or name != path_in_tile)
        ]
        if not ranges:
            raise BenchError(f"{kinds[tile]} has no setting {path_in_tile}")
        # Flattening joins a wire with this attribute to the one that it names.
        constants += f"  (* hierconn *) wire {ranges[0]}\\{tile}.{path_in_tile} = 32'h{data};\n"
        written.add(tile)
    if prunes:
        top = INSTANCE.sub(lambda found: found[0] if found[2] in written else "", top)
    (folder / "cgra.v").write_text(top.replace("endmodule", f"{constants}endmodule"))


def attempt(folder: Path, cap: int) -> Attempt:
    """Only one side is converted. ABC compares it with itself, register by register, as its easiest case."""
    limited = ("prlimit", f"--as={MEMORY_BYTES}")
    script = "; ".join(f"log -stderr STEP {step}; {commands}" for step, commands in STEPS.items())
    yosys = process.run(*limited, "yosys", "-q", "-p", script, cap=cap, folder=folder)
    if yosys.status != 0:
        return stopped(yosys, f"Yosys was {['starting', *re.findall('STEP (.*)', yosys.stderr)][-1]}", [yosys])
    left = max(cap - yosys.seconds, 1)
    abc = process.run(*limited, solvers.ABC, "-c", "cec -n array.aig array.aig", cap=left, folder=folder)
    if abc.status != 0:
        return stopped(abc, "ABC was comparing", [yosys, abc])
    if "Networks are equivalent" not in abc.stdout:
        raise BenchError(f"no answer: {abc.describe()}")
    return total(f"Equivalent; ABC took {abc.seconds:.1f} s", [yosys, abc])


def stopped(run: process.Run, doing: str, runs: list[process.Run]) -> Attempt:
    """Any other failure stops the benchmark: as a timeout it would flatter us."""
    if run.status == process.TIMED_OUT:
        return total(f"Stopped at the cap, while {doing}", runs)
    if "bad_alloc" in run.stderr:
        return total(f"Out of memory, while {doing}", runs)
    raise BenchError(run.describe())


def total(outcome: str, runs: list[process.Run]) -> Attempt:
    return Attempt(outcome, sum(run.seconds for run in runs), max(run.megabytes for run in runs))
