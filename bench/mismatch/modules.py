"""Random modules with the ports `clk`, `a`, `b` and `y`. Each theme is one area of the language."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .expressions import INPUTS, SIGNED_INPUTS, Chooser, Name

HEADER = "module unit(input wire clk, input wire [3:0] a, b, output wire [7:0] y);"


@dataclass(frozen=True)
class Module:
    """`y` is a function of the inputs of `latency` cycles ago. `prelude` stands before the module."""

    body: str
    latency: int = 0
    prelude: str = ""

    def text(self) -> str:
        return f"{self.prelude}\n{HEADER}\n{SIGNED_INPUTS}\n{self.body}\nendmodule\n"


def operators(c: Chooser) -> Module:
    names, lines = list(INPUTS), []
    for number in range(3):
        declared, width = c.vector_type()
        lines.append(f"wire {declared} w{number} = {c.expression(names, 3)};")
        names.append(Name(f"w{number}", width))
    return Module("\n".join([*lines, f"assign y = {{w0 + w1}} ^ w2 ^ {c.expression(names)};"]))


def parameters(c: Chooser) -> Module:
    declared, width = c.vector_type()
    kind = c.usually(c.one_of("", "integer", declared), "signed")
    names = [Name("P", width), Name("Q", 1)]
    variables = [Name("n", 1), *([Name("constant", 1), Name("k", 2)] if c.is_wild else [])]
    return Module(f"""parameter {declared} P = {c.expression([], 2)};
localparam {kind} Q = {c.expression(names[:1], 2)};
function {c.vector_type()[0]} constant(input {c.usually("[5:0]", c.vector_type()[0], probability=0.8)} n);
  integer k;
  begin
    constant = {c.expression(variables[:1], 1)};
    for (k = 0; k < 3; k = k + 1) constant = constant * k + {c.expression(variables)};
  end
endfunction
localparam R = constant({c.expression(names, 1)}{c.usually(" + 0", "", probability=0.7)});
assign y = ({c.expression([*names, *INPUTS])}) + (a[0] ? Q : R) + (Q >>> a) + (R < sb);""")


def label(c: Chooser, keyword: str, names: Sequence[Name]) -> str:
    digits = {"case": "01", "casez": "01?z", "casex": "01?x"}[keyword] + "xz" * c.dares(0.15)
    pattern = "4'b" + "".join(c.one_of(*digits) for _ in range(4))
    return c.usually(
        c.one_of(pattern, pattern, str(c.between(0, 7)), names[1].text), "-3'sd2", "WILD", "2'sb?1", "{b[2:0], 1'b?}"
    )


def statement(c: Chooser, targets: Sequence[Name], names: Sequence[Name], assign: str, depth: int = 2) -> str:
    def inner() -> str:
        return statement(c, targets, names, assign, depth - 1)

    target = c.random.choice(targets)
    match c.between(0, 5) if depth else 0:
        case 1:
            return f"begin if ({c.expression(names, 1)}) {inner()} {c.one_of('', f'else {inner()}')} end"
        case 2:
            keyword = c.one_of("case", "casez", "casex")
            arms = " ".join(f"{label(c, keyword, names)}: {inner()}" for _ in range(c.between(1, 3)))
            promise = c.usually("", "(* parallel_case *) ", "(* full_case *) ", "unique ", "priority ", probability=0.1)
            subject = c.usually(names[0].text, c.leaf(names), probability=0.7)
            return f"{promise}{keyword} ({subject}) {arms} {c.one_of('', f'default: {inner()}')} endcase"
        case 3:
            return f"begin {inner()} {inner()} end"
        case 4 if depth == 2:
            bit = f"{target.text}[i] {assign} {c.expression([*names, Name('i', 2)], 1)};"
            return f"for (i = 0; i < {target.width + c.dares(0.1)}; i = i + 1) {bit}"
        case _:
            symbol = c.usually(assign, "=", "<=", f"{assign} #25", probability=0.08)
            return f"{target.text} {symbol} {c.expression(names)};"


VARIABLES = (Name("r", 8), Name("t", 4))
DECLARATIONS = "reg [7:0] r;\nreg signed [3:0] t;\ninteger i;\nlocalparam [3:0] WILD = 4'b1?0?;"


def combinational(c: Chooser) -> Module:
    tame = c.one_of("always @*", "always @(*)", "always @(a or b or sa or sb)", "always @(sb, sa, b, a)")
    trigger = c.usually(tame, "always @(a)", "always @(a[1:0], b)", "always @(a, b)", "always @(a + b, sa, sb)")
    steps = [f"t = {c.expression()} + b;", "r = a;", "i = 0;"]
    steps += [statement(c, VARIABLES, [*INPUTS, *VARIABLES], "=") for _ in range(2)]
    if c.dares(0.4):
        c.random.shuffle(steps)
    if c.dares(0.2):
        steps.insert(c.between(2, 4), "r = r + echo;")
    echo = c.one_of("t", "~t", "t + 4'd1", "{t[0], t[3:1]}")
    block = "\n  ".join(steps)
    return Module(f"{DECLARATIONS}\nwire [3:0] echo = {echo};\n{trigger} begin\n  {block}\nend\nassign y = r ^ echo;")


def subroutines(c: Chooser) -> Module:
    formals = [Name("p", 4), Name("q", 3), *(INPUTS[:2] if c.dares(0.4) else ())]
    lifetime, start = c.one_of("", "automatic"), c.usually("t = p; r = q;", "t = p;", "if (q) t = p; r = q;")
    steps = f"{start} i = 0; {statement(c, VARIABLES, [*formals, *VARIABLES], '=')}"
    inputs, locals_ = "input [3:0] p, input signed [2:0] q", "reg [7:0] r; reg signed [3:0] t; integer i;"
    first, second = c.expression(depth=1), c.expression(depth=1)
    call = f"f({first} + a, {second}) {c.one_of('+', '>>>', '<')} {c.one_of('sa', 'f(b, a)', 'f(f(a, b), 1)')}"
    use = c.one_of(
        f"assign y = {call};",
        f"reg [7:0] out;\nalways @* out = ({call}) + a;\nassign y = out;",
        f"reg [7:0] out;\nalways @* work({first} + a, {second}, out);\nassign y = out;",
    )
    return Module(f"""localparam [3:0] WILD = 4'b1?0?;
function {lifetime} {c.vector_type()[0]} f({inputs});
  {locals_}
  begin {steps} {c.usually("", "if (p[0])", probability=0.1)} f = r + t; end
endfunction
task {lifetime} work({inputs}, output {c.usually("[7:0]", c.vector_type()[0], probability=0.7)} result);
  {locals_}
  begin {steps} result = r - t; end
endtask
{use}""")


def bounds(c: Chooser) -> tuple[str, int, int]:
    low = c.between(-3, -1) if c.dares(0.15) else c.random.choice((0, 0, 0, 1, 2))
    high = low + c.between(3, 7)
    return c.one_of(f"[{high}:{low}]", f"[{low}:{high}]"), low, high


def selects(c: Chooser) -> Module:
    declared, low, high = bounds(c)
    count = c.between(1, 3)
    upward, downward = f"{c.index(low, high - count + 1)} +: {count}", f"{c.index(low + count - 1, high)} -: {count}"
    select, contents = c.one_of(c.index(low, high), upward, downward), "{b, ~b}"
    return c.random.choice(
        (
            Module(f"wire {declared} v = {contents};\nassign y = v[{select}];"),
            Module(f"localparam {declared} V = 8'hb4;\nassign y = V[{select}];"),
            Module(f"reg {declared} v;\nalways @* begin v = {contents}; v[{select}] = sb; end\nassign y = v;"),
            Module(f"reg {declared} v;\nalways @(posedge clk) begin v <= 5; v[{select}] <= sb; end\nassign y = v;", 1),
        )
    )


def arrays(c: Chooser) -> Module:
    declared, low, high = bounds(c)
    word = c.usually(c.one_of("[3:0]", "signed [3:0]"), "[0:3]", "[4:1]")
    shapes = [(f"{word} m {declared}", "m[{}]")] * 3
    shapes += [
        (f"{word} m [{c.usually('1', '0')}:1] {declared}", "m[1][{}]"),
        (f"{word} m {declared} [0:0]", "m[{}][0]"),
    ]
    shapes += [(f"{declared} [3:0] m", "m[{}]")] * c.is_system_verilog
    declaration, element = c.random.choice(shapes)
    part = c.usually(c.one_of("", "", "[2]"), "[b[1:0]]", "[b[0] +: 2]", "[2:1]", "[1:2]", "[sb]")
    # Icarus 11 cannot select twice in a packed array.
    is_packed = declaration.endswith(" m")
    written, read = element.format(c.index(low, high)) + ("" if is_packed else part), c.index(low, high)

    def fill(assign: str) -> str:
        return f"for (i = {low}; i <= {high}; i = i + 1) {element.format('i')} {assign} b + 3 * i;"

    start, shown = f"reg {declaration};\ninteger i;", c.one_of("", "", "[2]", "[at[0] + 1]")
    result = f"assign y = {element.format('at')}{'' if is_packed else shown};"
    if c.between(0, 1):
        index = f"wire signed [5:0] at = {read};" if c.is_wild else f"wire [3:0] at = {read};"
        return Module(f"{start}\n{index}\nalways @* begin {fill('=')} {written} = ~b; end\n{result}")
    index = c.usually("[3:0]", "signed [2:0]", "[1:0]", "signed [5:0]", probability=0.5)
    guard = "" if c.is_wild else f"at < {low} || at > {high} ? 0 : "
    block = f"always @(posedge clk) begin {fill('<=')} {written} <= ~b; at <= {read}; end"
    return Module(f"{start}\nreg {index} at;\n{block}\n{result.replace('= ', '= ' + guard, 1)}", 1)


def clocked(c: Chooser) -> Module:
    clock = c.usually(c.one_of("clk", "copy"), "late", "~clk", "gated", probability=0.15)
    first = statement(c, VARIABLES[:1], [*INPUTS, VARIABLES[1]], "<=")
    reset = c.usually("if (rst) r <= 8'd3; else", "if (!rst) r <= 8'd3; else", "if (rst) r <= b; else", "")
    edges, test = (" or posedge rst", reset) if c.dares(0.2) else ("", "")
    stages = [
        f"always @(posedge clk{edges}) {test} begin t = {c.expression()}; i = 0; r <= t; {first} end",
        f"always @(posedge clk) u {c.usually('<=', '=')} {c.expression()} {c.usually('', '+ clk', probability=0.1)};",
        f"always @(posedge {clock}) out {c.one_of('<=', '=')} {c.expression([VARIABLES[0], Name('u', 4)])} + r + u;",
    ]
    c.random.shuffle(stages)
    clocks = "wire copy = clk, gated = clk & (a[0] | ~a[0]), rst = b == 4'd9;\nreg late;\nalways @* late <= clk;"
    body = "\n".join(stages)
    return Module(f"{DECLARATIONS}\nreg [3:0] u;\nreg [7:0] out;\n{clocks}\n{body}\nassign y = out;", 2)


def hierarchy(c: Chooser) -> Module:
    sign, names = c.one_of("", "signed"), [Name("p", 4), Name("K", 1)]
    prelude = f"""module part #(parameter W = 4, parameter {c.one_of("", "[2:0]", "signed [5:0]", "integer")} K = 1)
    (input wire {sign} [W-1:0] p, output wire {c.one_of("", "signed")} [W-1:0] q);
  wire [3:0] inner = {c.expression(names)};
  if (W > 4) assign q = {c.expression(names)} + inner;
  else assign q = inner - p;
endmodule"""
    width = c.between(4, 6)
    given = c.usually(f"{width}'({c.expression()})", c.expression(), "sb", "a + b", "'1", "-1", "", probability=0.6)
    wire = f"wire {c.one_of('', 'signed')} [{width - 1 + c.dares(0.3) * c.between(-2, 2)}:0] w;"
    extra = c.usually("", "defparam g[0].u.K = 2;", "assign g[1].w = b;", "assign g[0].u.inner = a;", probability=0.15)
    result = c.usually("g[0].w + g[1].w", "g[0].u.inner", probability=0.1)
    return Module(
        f"""genvar n;
for (n = 0; n < 2; n = n + 1) begin : g
  {wire}
  part #({width}, {c.expression([], 1)} {c.one_of("", "+ n")}) u (.p({given}), .q(w));
end
{extra}
assign y = {result};""",
        prelude=prelude,
    )


def directives(c: Chooser) -> Module:
    macro = c.one_of("SYNTHESIS", "YOSYS", "__ICARUS__", "VERILATOR", "FORMAL", "OURS")
    tool = c.one_of("synthesis", "synopsys", "pragma")
    opening, closing = c.random.choice(
        (
            (f"`ifdef {macro}", "`endif"),
            (f"`ifndef {macro}", "`endif"),
            ("`ifdef INDIRECT", "`endif"),
            (f"// {tool} translate_off", f"// {tool} translate_on"),
            (f"/* {tool} translate_off */", f"/* {tool} translate_on */"),
        )
    )
    inert = c.one_of('if (a > 15) $display("never #1 translate_off");', "begin end", "spare = a;")
    inside = c.usually(inert, f"r = {c.expression()};", "#25;", "force r = 1;", probability=0.6)
    prelude = f"""`timescale 1ns / 1ps
`default_nettype none
`define APPLY(operator, x) ((x) operator b)
`ifndef {macro}
`define INDIRECT
`endif"""
    spare = "reg [3:0] spare;" if "spare" in inside else ""
    return Module(
        f"""reg [7:0] r; // `ifdef SYNTHESIS, #1 and always @(a) mean nothing here.
{opening}
{spare}
{closing}
always @* begin
  r = `APPLY({c.one_of("+", "^", "*")}, {c.expression()});
{opening}
  {inside}
{closing}
end
assign y = r;""",
        prelude=prelude,
    )


def nets(c: Chooser) -> Module:
    gate = c.one_of("and", "nand", "or", "nor", "xor", "xnor")
    kind = c.usually(c.one_of("wire", "tri"), "wand", "wor", "supply1", "wire #25", "tri0", probability=0.2)
    second = c.usually("", "assign w = b[1];", "bufif1 (w, b[2], b[3]);", probability=0.2)
    start = c.usually("reg [3:0] k = 4'd6;", "reg [3:0] k;", "reg [3:0] k = a;", "reg [3:0] k;\nalways @* k = 5;")
    table = c.usually("i * 5 + 1", "i - 2 >>> 1", "$random", "a", probability=0.2)
    return Module(f"""{kind} w;
{gate} {c.usually("", "#25", "(weak0, weak1)", probability=0.1)} g (w, a[0], b[0], a[3]);
{second}
wire inverse;
not (inverse, w);
{start}
reg [3:0] rom [0:3];
integer i;
initial for (i = 0; i < {c.usually("4", "3", probability=0.1)}; i = i + 1) rom[i] = {table};
assign y = {{w, inverse}} + rom[b[1:0]] + {c.expression([*INPUTS, Name("k", 4)])};""")


THEMES: Sequence[Callable[[Chooser], Module]] = (
    operators,
    parameters,
    combinational,
    subroutines,
    selects,
    arrays,
    clocked,
    hierarchy,
    directives,
    nets,
)


@dataclass(frozen=True)
class Sample:
    theme: str
    is_wild: bool
    module: Module


def generate(seed: int, is_system_verilog: bool) -> Sample:
    """Seeds go through the themes in turn: once tame, and then twice wild."""
    turn, position = divmod(seed, len(THEMES))
    theme, is_wild = THEMES[position], turn % 3 != 0
    return Sample(theme.__name__, is_wild, theme(Chooser(seed, is_wild, is_system_verilog)))
