"""Builds `garnet.v` with Verilator, as the judge of a bitstream.

Verilated whole, the array is 200 MB of C++. So each kind of tile is a model of its own, and `Interconnect` is Verilated
with a shell in each tile's place, which calls that model.
"""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from .. import process

TILES = ("Tile_PE", "Tile_MemCore", "Tile_io_core")
FLOAT_UNIT = """module {name} #(parameter sig_width = 7, exp_width = 8, ieee_compliance = 1) (
  input [sig_width + exp_width:0] a, b, input [2:0] rnd, output [sig_width + exp_width:0] z, output [7:0] status);
  assign {{z, status}} = {{a ^ b, 8'd0}};
endmodule
"""
"""Garnet does not define them. Any function will do, since no build uses one."""
OPTIONS = ("--cc", "--flatten", "-Wno-fatal", "-Wno-lint", "-Wno-style", "--x-assign", "0", "--x-initial", "0")


@dataclass(frozen=True)
class Ports:
    declarations: str
    inputs: list[str]
    outputs: list[str]
    clocks_out: list[str]


def definition(text: str, module: str) -> str:
    start = text.index(f"module {module} (")
    return text[start : text.index("endmodule", start) + len("endmodule")]


def ports_of(text: str, module: str) -> Ports:
    declarations = definition(text, module).split(";")[0]
    ports = re.findall(r"(input|output) (?:\[\d+:0\] )?(\w+)", declarations)
    inputs, outputs = ([name for way, name in ports if way == own and "clk" not in name] for own in ("input", "output"))
    return Ports(declarations, inputs, outputs, [name for way, name in ports if way == "output" and "clk" in name])


def shell(tile: str, ports: Ports) -> str:
    """`edges` makes the outputs settle again after each edge."""
    arguments = [f"input int i{number}" for number in range(len(ports.inputs))]
    arguments += [f"output int o{number}" for number in range(len(ports.outputs))]
    results = [f"o{number}" for number in range(len(ports.outputs))]
    return "\n".join(
        [
            f"{ports.declarations};",
            f'import "DPI-C" function chandle {tile}_new();',
            f'import "DPI-C" function void {tile}_clock(chandle model);',
            f'import "DPI-C" function void {tile}_settle(chandle model, int edges, {", ".join(arguments)});',
            f"chandle model = {tile}_new(); int edges, {', '.join(results)};",
            f"always @(posedge clk) begin {tile}_clock(model); edges <= edges + 1; end",
            f"always @* {tile}_settle(model, edges, {', '.join(ports.inputs + results)});",
            *(f"assign {port} = {result};" for port, result in zip(ports.outputs, results, strict=True)),
            *(f"assign {port} = clk;" for port in ports.clocks_out),
            "endmodule",
        ]
    )


def glue(tile: str, ports: Ports) -> str:
    arguments = [f"int {port}" for port in ports.inputs] + [f"int *{port}" for port in ports.outputs]
    body = [f"tile.set(tile.model.{port}, {port});" for port in ports.inputs]
    body += ["tile.settle();", *(f"*{port} = tile.model.{port};" for port in ports.outputs)]
    own = f"Tile<V{tile}>"
    return "\n".join(
        [
            f'#include "V{tile}.h"\n#include "V{tile}___024root.h"',
            f'extern "C" void *{tile}_new() {{ return new {own}; }}',
            f'extern "C" void {tile}_clock(void *tile) {{ static_cast<{own} *>(tile)->clock(); }}',
            f'extern "C" void {tile}_settle(void *model, int, {", ".join(arguments)}) {{',
            f"auto &tile = *static_cast<{own} *>(model);",
            *body,
            "}\n",
        ]
    )


def column_table(ports: Ports) -> str:
    count = sum(re.fullmatch(r"config_\d+_write", port) is not None for port in ports.inputs)
    buses = ("config_{x}_config_addr", "config_{x}_config_data", "config_{x}_write")
    words = ("glb2io_16_X{x:02X}_Y00", "io2glb_16_X{x:02X}_Y00", "io2glb_1_X{x:02X}_Y00")
    columns = (", ".join(f"array.{port.format(x=x)}" for port in buses + words) for x in range(count))
    return "#define COLUMNS " + ", ".join(f"{{{column}}}" for column in columns) + "\n"


def build(rtl: Path, folder: Path) -> Path:
    """Gives the program of `host.cpp`."""
    folder.mkdir()
    text = (rtl / "garnet.v").read_text() + "".join(
        FLOAT_UNIT.format(name=name) for name in ("CW_fp_add", "CW_fp_mult")
    )
    (folder / "tiles.sv").write_text(text)
    generated = column_table(ports_of(text, "Interconnect"))
    for tile in TILES:
        ports = ports_of(text, tile)
        text, generated = text.replace(definition(text, tile), shell(tile, ports)), generated + glue(tile, ports)
        process.run(
            "verilator", *OPTIONS, "--top-module", tile, "tiles.sv", "--build", "-j", "2", folder=folder
        ).expect(0)
    (folder / "array.sv").write_text(text)
    (folder / "generated.h").write_text(generated)
    shutil.copy(Path(__file__).with_name("host.cpp"), folder)
    libraries = " ".join(f"V{tile}__ALL.a" for tile in TILES)
    linking = ("--exe", "host.cpp", "-LDFLAGS", libraries, "--converge-limit", "1000", "--build", "-j", "2")
    process.run("verilator", *OPTIONS, "--top-module", "Interconnect", "array.sv", *linking, folder=folder).expect(0)
    return folder / "obj_dir/VInterconnect"
