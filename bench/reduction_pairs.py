"""Large reductions in MLIR, written twice: in order, and shuffled with their comparisons respelt."""

from collections.abc import Callable
from random import Random


class Function:
    """A function of `i16` words. With `random` it varies order and spelling; without, it is the plain form."""

    def __init__(self, inputs: int, random: Random | None = None) -> None:
        self.inputs = [f"%x{index}" for index in range(inputs)]
        self.random = random
        self.lines: list[str] = []

    def op(self, text: str, result: str = "i16") -> str:
        name = f"%{len(self.lines)}"
        self.lines.append(f"  {name} = arith.{text} : {result}\n")
        return name

    def either_way(self, a: str, b: str) -> str:
        return f"{b}, {a}" if self.random and self.random.getrandbits(1) else f"{a}, {b}"

    def if_greater(self, a: str, b: str, then: str, otherwise: str) -> str:
        """`then` and `otherwise` must agree where a = b, since the spellings break the tie differently."""
        if not self.random:
            return self.op(f"select {self.op(f'cmpi sgt, {a}, {b}')}, {then}, {otherwise}")
        predicate, swapped = self.random.choice([("sge", 0), ("slt", 0), ("sle", 0), ("sge", 1), ("sle", 1)])
        test = self.op(f"cmpi {predicate}, {b}, {a}" if swapped else f"cmpi {predicate}, {a}, {b}")
        if (predicate == "sge") == bool(swapped):
            then, otherwise = otherwise, then
        return self.op(f"select {test}, {then}, {otherwise}")

    def maximum(self, a: str, b: str) -> str:
        return self.if_greater(a, b, a, b)

    def add(self, a: str, b: str) -> str:
        return self.op(f"addi {a}, {b}")

    def reduce(self, combine: Callable[[str, str], str], terms: list[str]) -> str:
        """A chain in the plain form, otherwise a random tree over a random order."""
        rest = list(terms)
        while len(rest) > 1:
            a, b = (rest.pop(self.random.randrange(len(rest)) if self.random else 0) for _ in range(2))
            rest.insert(0, combine(a, b))
        return rest[0]

    def input_pairs(self) -> list[tuple[str, str]]:
        return list(zip(self.inputs[::2], self.inputs[1::2], strict=True))

    def slip(self, value: str, random: Random) -> str:
        """One too many, exactly when two of the inputs both hold a chosen word."""
        a, b = (
            self.op(f"cmpi eq, {word}, {self.op(f'constant {random.randrange(-(2**15), 2**15)}')}")
            for word in random.sample(self.inputs, 2)
        )
        both = self.op(f"andi {a}, {b}", "i1")
        return self.add(value, self.op(f"extui {both}", "i1 to i16"))

    def text(self, result: str) -> str:
        arguments = ", ".join(f"{name}: i16" for name in self.inputs)
        return f"func.func @reduce({arguments}) -> i16 {{\n{''.join(self.lines)}  return {result} : i16\n}}\n"


def maximum(f: Function) -> str:
    return f.reduce(f.maximum, f.inputs)


def relu_dot_product(f: Function) -> str:
    zero = f.op("constant 0")
    products = [f.op(f"muli {f.either_way(f.maximum(a, zero), f.maximum(b, zero))}") for a, b in f.input_pairs()]
    return f.reduce(f.add, products)


def absolute_differences(f: Function) -> str:
    distances = [f.if_greater(a, b, f.op(f"subi {a}, {b}"), f.op(f"subi {b}, {a}")) for a, b in f.input_pairs()]
    return f.reduce(f.add, distances)


FAMILIES: dict[str, Callable[[Function], str]] = {
    "maximum": maximum,
    "dot product behind a ReLU": relu_dot_product,
    "sum of absolute differences": absolute_differences,
}


def generate(family: str, inputs: int, seed: int) -> dict[str, str]:
    """The plain form, an equal one, and that one with a slip."""
    random = Random(f"{seed} {family} {inputs}")
    plain, varied = Function(inputs), Function(inputs, random)
    result = FAMILIES[family](varied)
    return {
        "plain": plain.text(FAMILIES[family](plain)),
        "reordered": varied.text(result),
        "slipped": varied.text(varied.slip(result, random)),
    }
