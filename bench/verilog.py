"""Prints an emitted obligation as Verilog, on the way to AIGER for ABC. Anything unexpected is an error."""

import re
from typing import NamedTuple, TypeAlias

from .session import BenchError

Expression: TypeAlias = "str | list[Expression]"

WORDS = {
    "bvnot": "~{0}",
    "bvneg": "-{0}",
    "bvadd": "{0} + {1}",
    "bvsub": "{0} - {1}",
    "bvmul": "{0} * {1}",
    "bvudiv": "|{1} ? {0} / {1} : ~({0} & {1})",
    "bvurem": "|{1} ? {0} % {1} : {0}",
    "bvand": "{0} & {1}",
    "bvor": "{0} | {1}",
    "bvxor": "{0} ^ {1}",
    "bvshl": "{0} << {1}",
    "bvlshr": "{0} >> {1}",
    "bvashr": "$signed({0}) >>> {1}",
}
PREDICATES = {
    "=": "{0} == {1}",
    "bvcomp": "{0} == {1}",
    "bvult": "{0} < {1}",
    "bvugt": "{0} > {1}",
    "bvslt": "$signed({0}) < $signed({1})",
    "bvsgt": "$signed({0}) > $signed({1})",
}


class Wire(NamedTuple):
    name: str
    width: int


def parse(script: str) -> list[Expression]:
    stack: list[list[Expression]] = [[]]
    for token in re.findall(r"[()]|[^\s()]+", re.sub(r";.*", "", script)):
        if token == "(":
            stack.append([])
        elif token == ")":
            finished = stack.pop()
            stack[-1].append(finished)
        else:
            stack[-1].append(token)
    return stack[0]


class Module:
    """Each operation gets a wire of its own, so Verilog's rules for width and sign never reach across two."""

    def __init__(self) -> None:
        self.symbols: dict[str, Wire] = {}
        self.lines: list[str] = []

    def wire(self, width: int, value: str) -> Wire:
        name = f"w{len(self.lines)}"
        self.lines.append(f"wire [{width - 1}:0] {name} = {value};")
        return Wire(name, width)

    def term(self, expression: Expression) -> Wire:
        match expression:
            case str(bits) if bits.startswith("#b"):
                return self.wire(len(bits) - 2, f"{len(bits) - 2}'b{bits[2:]}")
            case str(symbol):
                return self.symbols[symbol]
            case ["_", str(value), str(width)]:
                return self.wire(int(width), f"{width}'d{value.removeprefix('bv')}")
            case _:
                return self.apply(expression[0], [self.term(operand) for operand in expression[1:]])

    def signed_division(self, is_quotient: bool, a: Wire, b: Wire) -> Wire:
        """By the magnitudes, as SMT-LIB defines it."""

        def negated_if(condition: str, x: Wire) -> Wire:
            return self.wire(x.width, f"{condition} ? -{x.name} : {x.name}")

        signs = [f"{x.name}[{x.width - 1}]" for x in (a, b)]
        unsigned = self.apply("bvudiv" if is_quotient else "bvurem", [negated_if(signs[0], a), negated_if(signs[1], b)])
        return negated_if(f"({signs[0]} ^ {signs[1]})" if is_quotient else signs[0], unsigned)

    def apply(self, function: Expression, operands: list[Wire]) -> Wire:
        names = [operand.name for operand in operands]
        match function, operands:
            case str(name), [a] | [a, _] if name in WORDS:
                return self.wire(a.width, WORDS[name].format(*names))
            case str(name), [_, _] if name in PREDICATES:
                return self.wire(1, PREDICATES[name].format(*names))
            case "bvsdiv" | "bvsrem", [a, b]:
                return self.signed_division(function == "bvsdiv", a, b)
            case "ite", [condition, a, b]:
                return self.wire(a.width, f"{condition.name} ? {a.name} : {b.name}")
            case "concat", [a, b]:
                return self.wire(a.width + b.width, f"{{{a.name}, {b.name}}}")
            case ["_", "extract", str(high), str(low)], [a]:
                return self.wire(int(high) - int(low) + 1, f"{a.name}[{high}:{low}]")
            case ["_", "zero_extend", str(added)], [a]:
                return self.wire(a.width + int(added), a.name)
            case ["_", "sign_extend", str(added)], [a]:
                return self.wire(a.width + int(added), f"$signed({a.name})")
        raise BenchError(f"no Verilog for the SMT-LIB function {function}")


def translate(script: str) -> str:
    """A module whose one output can be 1 exactly if `script` is satisfiable."""
    module, ports, assertions = Module(), [], ["1'b1"]
    for command in parse(script):
        match command:
            case ["declare-const", str(name), ["_", "BitVec", str(width)]]:
                module.symbols[name] = Wire(name, int(width))
                ports.append(f"input [{int(width) - 1}:0] {name}")
            case ["define-fun", str(name), [], _, body]:
                module.symbols[name] = module.term(body)
            case ["assert", body]:
                assertions.append(module.term(body).name)
            case ["set-logic", _] | ["check-sat"]:
                pass
            case _:
                raise BenchError(f"no Verilog for the SMT-LIB command {command}")
    # ABC wants at least one input.
    header = f"module miter({', '.join(['input unused', *ports, 'output violated'])});"
    return "\n".join([header, *module.lines, f"assign violated = {' & '.join(assertions)};", "endmodule\n"])
