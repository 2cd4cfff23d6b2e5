"""Random Verilog expressions, over the corners of width and sign."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass

BINARY = ("+", "-", "*", "&", "|", "^", "~^", "<", "<=", ">", ">=", "==", "!=", "&&", "||", "<<", ">>", ">>>", "<<<")
UNARY = ("-", "+", "~", "!", "&", "|", "^", "~&", "~|", "~^")


@dataclass(frozen=True)
class Name:
    """A vector whose lowest bit is bit 0."""

    text: str
    width: int


INPUTS = (Name("a", 4), Name("b", 4), Name("sa", 4), Name("sb", 3))
SIGNED_INPUTS = "wire signed [3:0] sa = a;\nwire signed [2:0] sb = b[2:0];"


class Chooser:
    """A tame module is ordinary RTL, and should be proved. A wild one may take any corner."""

    def __init__(self, seed: int, is_wild: bool, is_system_verilog: bool) -> None:
        self.random = random.Random(seed)
        self.is_wild = is_wild
        self.is_system_verilog = is_system_verilog

    def one_of(self, *choices: str) -> str:
        return self.random.choice(choices)

    def between(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def dares(self, probability: float) -> bool:
        return self.is_wild and self.random.random() < probability

    def usually(self, tame: str, *wild: str, probability: float = 0.3) -> str:
        return self.one_of(*wild) if self.dares(probability) else tame

    def vector_type(self, widest: int = 8) -> tuple[str, int]:
        width = self.between(1, widest)
        return f"{self.one_of('', '', 'signed ')}[{width - 1}:0]", width

    def number(self) -> str:
        width = self.between(1, 6)
        value = self.between(0, 2**width - 1)
        if self.dares(0.06):
            return self.one_of("'bx", "4'b1x0z", "2'bz1", "4294967295", "'h1_0000_0001", "'sh9", "2.5", "3'd9", '"a"')
        plain = (f"{value}", f"{width}'d{value}", f"{width}'sh{value:x}", f"{width}'b{value:b}", f"'h{value:x}")
        return self.one_of(*plain, f"(-{value})")

    def leaf(self, names: Sequence[Name]) -> str:
        if not names or self.between(0, 4) == 0:
            return self.number()
        name = self.random.choice(names)
        low = self.between(0, name.width - 1)
        high = self.between(low, name.width - 1) + self.dares(0.03)
        return self.one_of(name.text, name.text, name.text, f"{name.text}[{low}]", f"{name.text}[{high}:{low}]")

    def sized(self, names: Sequence[Name], depth: int) -> str:
        """An operand of a concatenation, where a number must have a size."""
        if not names:
            return self.one_of("2'd1", "3'sd5", "1'b0")
        first, second = (self.random.choice(names).text for _ in range(2))
        compound = (f"({first} {self.one_of(*BINARY)} {second})", f"({self.expression(names, depth)} != 0)")
        return self.one_of(first, "2'b10", *compound)

    def expression(self, names: Sequence[Name] = INPUTS, depth: int = 2) -> str:
        if depth <= 0:
            return self.leaf(names)
        left, right = (self.expression(names, depth - self.between(1, 2)) for _ in range(2))
        if self.dares(0.1):
            return f"({left} {self.one_of('/', '%', '**', '===', '!==')} {right})"
        match self.between(0, 11):
            case 0:
                is_cast = re.match(r"\d'\(", left)
                return f"({self.one_of(*UNARY)}{self.leaf(names) if is_cast and not self.is_wild else left})"
            case 1:
                return f"({self.expression(names, depth - 1)} ? {left} : {right})"
            case 2:
                return f"{self.one_of('$signed', '$unsigned')}({left})"
            case 3:
                return f"{{{self.sized(names, depth - 1)}, {self.sized(names, depth - 1)}}}"
            case 4:
                return f"{{{self.between(1, 3)}{{{self.sized(names, depth - 1)}}}}}"
            case 5:
                return f"({left} {self.one_of('/', '%')} {self.one_of('3', '(-2)', '''3'sd5''', '''2'd2''')})"
            case 6:
                fill, signal = self.one_of("'0", "'1"), "a" if INPUTS[0] in names else "4'd3"
                filled = f"({self.usually(signal, left, probability=0.8)} {self.one_of('+', '==', '^')} {fill})"
                cast = f"{self.between(1, 6)}'({left})"
                return self.one_of(cast, filled) if self.is_wild or signal == "a" else cast
            case _:
                return f"({left} {self.one_of(*BINARY)} {right})"

    def index(self, low: int, high: int) -> str:
        """From the inputs. A tame one stays between the bounds."""
        if self.dares(0.7):
            plain = ("a", "sa", "sb", "a[1:0]", "a[2:0]", "(a - 2)", "(sa + 1)", "(a[1:0] + b[1:0])", "~a[1:0]", "-sb")
            return self.one_of(*plain, self.expression(INPUTS, 1), str(self.between(low - 1, high + 1)))
        count = high - low + 1
        if low < 0:
            return f"($signed({{1'b0, a}}) % {count} - {-low})"
        guarded = f"(a >= {low} && a <= {high} ? a : {low})"
        return self.one_of(f"(a % {count} + {low})", f"({high} - (a & {count - 1}))", guarded, str(high))
