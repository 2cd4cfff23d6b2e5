"""Edits the Verilog of the array: `edits.py FROM TO EDIT...` copies a folder and applies each edit."""

import re
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

GATE = """module clock_gate (input wire clk, input wire enable, output wire gated);
  reg held;
  always @* if (!clk) held = enable;
  assign gated = clk & held;
endmodule
"""
SRAM = """module sram #(parameter WIDTH = 16, BITS = 8) (
  input wire clock, write_n, read_n, input wire [BITS-1:0] write_at, read_at,
  input wire [WIDTH-1:0] d, output reg [WIDTH-1:0] q);
  reg [WIDTH-1:0] cells [0:(1 << BITS) - 1];
  always @(posedge clock) begin
    if (!write_n) cells[write_at] <= d;
    if (!read_n) q <= cells[read_at];
  end
endmodule
"""
STORAGE = r"  reg \[15:0\] words .*?assign data_out = shown;"


class Folder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def sub(self, files: str, pattern: str, replacement: str | Callable[[re.Match[str]], str]) -> None:
        count = 0
        for path in self.path.glob(f"{files}.v"):
            text, found = re.subn(pattern, replacement, path.read_text(), flags=re.DOTALL)
            path.write_text(text)
            count += found
        if count == 0:
            sys.exit(f"{files}.v has no {pattern}")

    def add(self, name: str, text: str) -> None:
        (self.path / f"{name}.v").write_text(text)

    def add_to_top(self, text: str) -> None:
        self.sub("cgra", r"\n\n(?=  io_tile \w+ \(\n[^;]*\.x\(8'd0\))", f"\n{text}\n\n")

    def recode(self, file: str, name: str, width: int, encode: str, decode: str) -> None:
        """Keeps the register `name` in another code. In the two expressions, @ stands for the operand."""
        declared = f"reg [{width - 1}:0] {name};"
        wire = f"wire [{width - 1}:0] {name} = {decode.replace('@', f'coded_{name}')};"
        self.sub(file, re.escape(declared), f"reg [{width - 1}:0] coded_{name};\n  {wire}")
        self.sub(file, rf"\b{name} <= ([^;]*);", lambda m: f"coded_{name} <= {encode.replace('@', f'({m[1]})')};")


def anonymous(rtl: Folder) -> None:
    """Every register, wire and instance gets a name that says nothing."""
    for path in sorted(rtl.path.glob("*.v")):
        if path.stem not in ("testbench", "clock_gate", "sram") and not path.stem.startswith("bf16"):
            text = path.read_text()
            names = re.findall(r"^  (?:reg|wire) (?:\[\d+:0\] )?(\w+)|^  \w+ (\w+) \($", text, re.MULTILINE)
            for number, name in enumerate(sorted({wire or instance for wire, instance in names}, reverse=True)):
                text = re.sub(rf"(?<![.\w'])(?<!\n  ){name}\b", f"n{number}", text)
            path.write_text(text)


def inverted(rtl: Folder) -> None:
    rtl.recode("pe", "data0_register", 16, "~@", "~@")
    rtl.recode("controller", "address", 32, "~@", "~@")
    rtl.sub("word_switch_box", r"(\w+_register) <= (\w+);", r"\1 <= ~\2;")
    rtl.sub("word_switch_box", r"\? (\w+_register)", r"? ~\1")
    rtl.sub(
        "controller",
        r"done <= 1'd0;(.*?)done <= [^;]*&& (\w+)\);",
        r"active <= 1;\1active <= active && !(is_due && \2);",
    )
    rtl.sub("controller", r"reg done;(.*?)!done", r"reg active;\1active")


def gray(rtl: Folder) -> None:
    for file, name, width in [("controller", "counter_0", 24), ("controller", "counter_5", 24), ("memory", "now", 32)]:
        decode = "{" + ", ".join(f"^@[{width - 1}:{bit}]" for bit in reversed(range(width))) + "}"
        rtl.recode(file, name, width, "@ ^ (@ >> 1)", decode)
    rtl.sub("word_connection_box", r"<= config_data\[7:0\]", "<= config_data[7:0] ^ config_data[7:1]")
    rtl.sub("word_connection_box", r"8'd(\d+):", lambda m: f"8'd{int(m[1]) ^ int(m[1]) >> 1}:")


def one_hot(rtl: Folder) -> None:
    rtl.sub("pe_tile", r"reg \[1:0\] unit;", "reg [3:0] unit;")
    rtl.sub("pe_tile", r"unit <= 2'd0;(.*?)unit <= (config_data\[1:0\])", r"unit <= 4'd1;\1unit <= 4'd1 << \2")
    rtl.sub("pe_tile", r"unit == 2'd(\d)", r"unit[\1]")


def split(rtl: Folder) -> None:
    rtl.sub(
        "memory",
        r"reg \[31:0\] now;.*?32'd1;",
        """reg [15:0] low, high;
  always @(posedge clk) low <= run ? low + 16'd1 : 16'd0;
  always @(posedge clk) high <= run ? high + {15'd0, &low} : 16'd0;
  wire [31:0] now = {high, low};""",
    )
    rtl.sub("controller", r"reg \[23:0\] counter_0;", "reg [11:0] units, thousands;")
    rtl.sub("controller", r"last_0 == counter_0", "last_0[11:0] == units && last_0[23:12] == thousands")
    rtl.sub(
        "controller",
        r"if \(!run\) counter_0 <= .*?else if \((\w+)\) counter_0 <= 24'd0;",
        r"""if (!run || \1) begin
      units <= 0;
      thousands <= 0;
    end else if (advances_0) begin
      units <= units + 12'd1;
      if (&units) thousands <= thousands + 12'd1;
    end""",
    )


def merged(rtl: Folder) -> None:
    """A setting, which loading makes known, shares a register with data, which it does not."""
    rtl.sub(
        "word_switch_box",
        r"reg \[8:0\] (\w+)_setting;.*?config_index == (8'd\d+)\)\)[^;]*;(.*?)reg \[15:0\] \w+_register;[^;]*;",
        r"""reg [24:0] \1_both;
  wire [8:0] \1_setting = \1_both[24:16];
  wire [15:0] \1_register = \1_both[15:0];\3always @(posedge clk)
    \1_both <= {reset ? 9'd0 : config_write && config_index == \2 ? config_data[8:0] : \1_setting, \1_chosen};""",
    )


def count_down(rtl: Folder) -> None:
    rtl.sub("controller", r"last_0 == counter_0", "counter_0 == 24'd0")
    rtl.sub("controller", r"counter_0 <= 24'd0", "counter_0 <= last_0")
    rtl.sub("controller", r"counter_0 \+ 24'd1", "counter_0 - 24'd1")


def lanes(rtl: Folder) -> None:
    """Two macros of 8 bits, of which one keeps its bits inverted."""
    rtl.add("sram", SRAM)
    rtl.sub(
        "memory",
        STORAGE,
        """  wire [7:0] upper, lower;
  sram #(8, 8) bytes_1 (clk, !writes, !reads, write_address, read_address, ~write_data[15:8], upper);
  sram #(8, 8) bytes_0 (clk, !writes, !reads, write_address, read_address, write_data[7:0], lower);
  assign data_out = {~upper, lower};""",
    )


def banks(rtl: Folder) -> None:
    rtl.add("sram", SRAM)
    rtl.sub(
        "memory",
        STORAGE,
        """  wire [15:0] even, odd;
  reg was_odd;
  always @(posedge clk) if (reads) was_odd <= read_address[0];
  sram #(16, 7) bank_0 (clk, !writes || write_address[0], !reads || read_address[0],
    write_address[7:1], read_address[7:1], write_data, even);
  sram #(16, 7) bank_1 (clk, !(writes && write_address[0]), !(reads && read_address[0]),
    write_address[7:1], read_address[7:1], write_data, odd);
  assign data_out = was_odd ? odd : even;""",
    )


def gates(rtl: Folder) -> None:
    rtl.add("clock_gate", GATE)
    rtl.sub(
        "memory",
        r"always @\(posedge clk\) if \(writes\)",
        """wire write_clock;
  clock_gate gate (clk, writes, write_clock);
  always @(posedge write_clock)""",
    )
    rtl.sub(
        "word_connection_box",
        r"always @\(posedge clk\)",
        """wire gated;
  clock_gate gate (clk, reset || config_write, gated);
  always @(posedge gated)""",
    )


def idle_tracks(rtl: Folder) -> None:
    """A track's register stands still unless it is used."""
    rtl.add("clock_gate", GATE)
    rtl.sub(
        "word_switch_box",
        r"always @\(posedge clk\) (\w+)_register",
        r"""wire \1_clock;
  clock_gate \1_gate (clk, \1_setting[8], \1_clock);
  always @(posedge \1_clock) \1_register""",
    )


def asynchronous(rtl: Folder) -> None:
    rtl.sub("*_box", r"posedge clk\)(\s+if \(reset\))", r"posedge clk or posedge reset)\1")
    rtl.sub("controller", r"posedge clk\)(\s+)if \(reset\)", r"posedge clk or negedge reset_n)\1if (!reset_n)")
    rtl.sub("controller", r"  // Settings", "  wire reset_n = !reset;")


def top_logic(rtl: Folder) -> None:
    """Buffers, a decoder for each column, and tracks that travel inverted."""
    rtl.add("buffer", "module buffer (input wire [15:0] a, output wire [15:0] y);\n  assign y = ~(~a);\nendmodule\n")
    columns = re.findall(r"input wire \[15:0\] word_in_(\d+)", (rtl.path / "cgra.v").read_text())
    rtl.sub("cgra", r"\(word_in_(\d+)\)", r"(buffered_\1)")
    rtl.add_to_top(
        "\n".join(f"  wire [15:0] buffered_{x};\n  buffer pad_{x} (word_in_{x}, buffered_{x});" for x in columns)
    )
    rtl.sub("cgra", r"\(config_write\)([^;]*?\.x\((8'd\d+)\))", r"(config_write && config_address[15:8] == \2)\1")
    rtl.sub("cgra", r"\((x\d+y\d+_word_west_\d+)\)(?=[^;]*\.word_out_east_0)", r"(~\1)")
    rtl.sub("*_tile", r"(assign word_out_west_\d+ = )", r"\1~")


def top_gate(rtl: Folder) -> None:
    rtl.add("clock_gate", GATE)
    rtl.add_to_top("  wire io_clock;\n  clock_gate gate (clk, reset || run || config_write, io_clock);")
    rtl.sub("cgra", r"(io_tile \w+ \(\s+\.clk)\(clk\)", r"\1(io_clock)")


def bus_stage(rtl: Folder) -> None:
    """May be applied more than once."""
    stage = (rtl.path / "cgra.v").read_text().count("reg write_")
    for port, own, bits in [("write", "write", ""), ("address", "at", "[31:0] "), ("data", "word", "[31:0] ")]:
        before = f"{own}_{stage - 1}" if stage else f"config_{port}"
        guarded = f"{before} && !reset" if port == "write" else before
        rtl.sub("cgra", rf"(\.config_{port}\(){before}\b", rf"\1{own}_{stage}")
        rtl.add_to_top(f"  reg {bits}{own}_{stage};\n  always @(posedge clk) {own}_{stage} <= {guarded};")


def bus_stage_in_tiles(rtl: Folder) -> None:
    rtl.sub("*_tile", r"(?<![.\w])config_(write|address|data)\b(?!,\n  input)", r"late_\1")
    rtl.sub(
        "*_tile",
        r"  // From the top byte down",
        """  reg late_write;
  reg [31:0] late_address, late_data;
  always @(posedge clk) {late_write, late_address, late_data} <= {config_write && !reset, config_address, config_data};
  // From the top byte down""",
    )


def open_port(rtl: Folder) -> None:
    """In a simulator the difference is x."""
    rtl.sub("io_tile", r"  input wire clk,", r"\g<0>\n  input wire [15:0] spare,")
    rtl.sub("io_tile", r"\? word_pin_0_out :", "? word_pin_0_out + (spare - spare) :")


def reset_by_tile(rtl: Folder) -> None:
    rtl.sub("io_tile", r"  input wire clk,", r"\g<0>\n  output wire reset_out,")
    rtl.sub("io_tile", r"endmodule", r"  assign reset_out = reset | run & config_write;\n\g<0>")
    rtl.add_to_top("  wire passed;")
    rtl.sub("cgra", r"(pe_tile [^;]*?\.reset)\(reset\)", r"\1(passed)")
    rtl.sub("cgra", r"io_tile tile_0_0 \(", r"\g<0>.reset_out(passed),")


def wrong_difference(rtl: Folder) -> None:
    rtl.sub("pe", r"(a - b|\(a \+ ~b\));", r"\1 + (b == 16'h8000);")


def wrong_product(rtl: Folder) -> None:
    rtl.sub("pe", r"((?:mul_low_word|dp_p) = [^;]*?) \* ", r"\1 + ")


def wrong_step(rtl: Folder) -> None:
    rtl.sub("controller", r"cycle_step_0 \+ cycle", "cycle_step_0 + cycle + (cycle[6:0] == 7'd50)")


def wrong_read(rtl: Folder) -> None:
    rtl.sub("sram", r"q <= cells\[read_at\]", "q <= cells[read_at] | (read_at == 9)")


def wrong_pins(rtl: Folder) -> None:
    rtl.sub("pe_tile", r"\.data0\((\w+)\),(\s+)\.data1\((\w+)\)", r".data0(\3),\2.data1(\1)")


def wrong_gate(rtl: Folder) -> None:
    rtl.sub("word_connection_box", r"reset \|\| config_write, gated", "reset || config_write && config_data[2], gated")


def wrong_stage(rtl: Folder) -> None:
    rtl.sub("cgra", r"\(word_0\)", "(config_data)")


def wrong_buffer(rtl: Folder) -> None:
    rtl.sub("buffer", r"~\(~a\)", "a == 16'h1234 ? 16'd0 : a")


def bare_gate(rtl: Folder) -> None:
    rtl.sub("clock_gate", r"clk & held", "clk & enable")


def late_latch(rtl: Folder) -> None:
    rtl.sub("clock_gate", r"if \(!clk\)", "if (clk)")


if __name__ == "__main__":
    source, target, *edits = sys.argv[1:]
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(source, target, copy_function=shutil.copyfile)
    Path(target).chmod(0o755)
    for edit in edits:
        globals()[edit](Folder(Path(target)))
