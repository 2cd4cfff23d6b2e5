"""Tests the meanings of float arithmetic, conversions and rounding functions against mlir-runner.

Each op is run on seeded operands that favour ties and special values. The checker then gets a function that applies
the op only where its arguments equal those operands. So nothing folds, and the prover needs the op's bit-level form.
That function must refine the runner's result, and must not refine another.
"""

import argparse
import random
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

from .fuzz_tools import check, tool

# The bits of the exponent and of the mantissa.
FORMATS = {"bf16": (8, 7), "f16": (5, 10), "f32": (8, 23), "f64": (11, 52)}
INTEGERS = ("i8", "i16", "i32", "i64")
# The modes that a machine can be set to, in the order of `llvm.set.rounding`.
MODES = ("toward_zero", "to_nearest_even", "upward", "downward")
ROUNDINGS = ("ceil", "floor", "trunc", "round", "roundeven")
CLASSES = ("isnan", "isinf", "isfinite", "isnormal")
ARITHMETIC = {"arith.addf": 2, "arith.subf": 2, "arith.mulf": 2, "arith.divf": 2, "math.sqrt": 1, "math.fma": 3}
LOWERING = ("--convert-math-to-llvm", "--convert-vector-to-llvm", "--convert-to-llvm", "--reconcile-unrealized-casts")


def width(type: str) -> int:
    return 1 + sum(FORMATS[type]) if type in FORMATS else int(type[1:])


@dataclass(frozen=True)
class Case:
    name: str
    op: str
    """With `{}` for its operands."""
    source: str
    result: str
    operands: tuple[int, ...]
    mode: str = "to_nearest_even"

    def applied(self, bits: str) -> str:
        """Defines %r from the integers named `bits` and a position."""
        positions = range(len(self.operands))
        casts = [f"%x{i} = arith.bitcast {bits}{i} : i{width(self.source)} to {self.source}\n" for i in positions]
        return "".join(casts) + "%r = " + self.op.format(", ".join(f"%x{i}" for i in positions)) + "\n"

    def constants(self) -> str:
        return "".join(
            f"%k{i} = arith.constant {bits:#x} : i{width(self.source)}\n" for i, bits in enumerate(self.operands)
        )

    def printing(self) -> str:
        """The lowering of a rounding mode assumes that the machine is set to it."""
        word = f"i{width(self.result)}"
        widened = "arith.bitcast" if word == "i64" else "arith.extui"
        return (
            f"func.func @{self.name}() {{\n%m = arith.constant {MODES.index(self.mode)} : i32\n"
            'llvm.call_intrinsic "llvm.set.rounding"(%m) : (i32) -> ()\n'
            f"{self.constants()}{self.applied('%k')}"
            f"%b = arith.bitcast %r : {self.result} to {word}\n%w = {widened} %b : {word} to i64\n"
            "vector.print %w : i64\nreturn\n}\n"
        )

    def function(self, elsewhere: int, *, applies: bool) -> str:
        """It returns `elsewhere`, unless it `applies` the op and its arguments are the operands."""
        word, count = f"i{width(self.source)}", len(self.operands)
        body = f"%e = arith.constant {elsewhere:#x} : {self.result}\n%c0 = arith.constant true\n"
        if applies:
            body += self.constants() + self.applied("%a")
            for i in range(count):
                body += f"%q{i} = arith.cmpi eq, %a{i}, %k{i} : {word}\n%c{i + 1} = arith.andi %c{i}, %q{i} : i1\n"
            body += f"%s = arith.select %c{count}, %r, %e : {self.result}\n"
        arguments = ", ".join(f"%a{i}: {word}" for i in range(count))
        returned = f"return {'%s' if applies else '%e'} : {self.result}"
        return f"func.func @{self.name}({arguments}) -> {self.result} {{\n{body}{returned}\n}}\n"


def digits(rng: random.Random, count: int) -> int:
    """Random at the top. The rest is often a tie, or next to one."""
    low = rng.randint(1, count)
    half = 1 << low - 1
    return rng.getrandbits(count) >> low << low | rng.choice((0, half, half - 1, half | 1, 2 * half - 1))


def float_bits(rng: random.Random, format: str, powers: range) -> int:
    exponent, mantissa = FORMATS[format]
    greatest = 2**exponent - 1
    field = min(max(greatest // 2 + rng.choice(powers), 0), greatest)
    return (rng.getrandbits(1) << exponent | field) << mantissa | digits(rng, mantissa)


def any_float(rng: random.Random, format: str, like: str) -> int:
    """Near 1, or near an end of the range of `like`."""
    bias, mantissa = 2 ** (FORMATS[like][0] - 1) - 1, FORMATS[like][1]
    near = (range(-2, 3), range(-2, mantissa + 2), range(-bias - mantissa - 2, 3 - bias), range(bias - 1, bias + 2))
    return float_bits(rng, format, rng.choice(near))


def generate(seed: int) -> Case:
    rng, name = random.Random(seed), f"case{seed}"
    format, integer, sign = rng.choice([*FORMATS]), rng.choice(INTEGERS), rng.choice(("si", "ui"))
    narrow, wide = rng.choice([(a, b) for a in FORMATS for b in FORMATS if width(a) < width(b)])
    match seed % 8:
        case 0:
            return Case(name, f"arith.extf {{}} : {narrow} to {wide}", narrow, wide, (any_float(rng, narrow, narrow),))
        case 1 if rng.getrandbits(1):
            mode = rng.choice(MODES)
            op = f"arith.truncf {{}} {mode} : f64 to f32"
            return Case(name, op, "f64", "f32", (any_float(rng, "f64", "f32"),), mode)
        case 1:
            return Case(name, f"arith.truncf {{}} : {wide} to {narrow}", wide, narrow, (any_float(rng, wide, narrow),))
        case 2:
            bits = digits(rng, rng.randint(1, width(integer)))
            bits = rng.choice((bits, -bits)) % 2 ** width(integer)
            return Case(name, f"arith.{sign}tofp {{}} : {integer} to {format}", integer, format, (bits,))
        case 3:
            bits = float_bits(rng, format, range(-2, min(width(integer) - 1, 2 ** (FORMATS[format][0] - 1))))
            bits %= 2 ** (width(format) - (sign == "ui"))
            return Case(name, f"arith.fpto{sign} {{}} : {format} to {integer}", format, integer, (bits,))
        case 4:
            op = f"math.{rng.choice(ROUNDINGS)} {{}} : {format}"
            return Case(name, op, format, format, (any_float(rng, format, format),))
        case 5:
            return Case(
                name, f"math.{rng.choice(CLASSES)} {{}} : {format}", format, "i1", (any_float(rng, format, format),)
            )
        case _:
            op = rng.choice([*ARITHMETIC])
            # The prover spells out no wider product, and LLVM rounds a narrower multiply-add twice.
            format = format if op in ("arith.addf", "arith.subf") else "f32" if op == "math.fma" else narrow
            operands = tuple(any_float(rng, format, format) for _ in range(ARITHMETIC[op]))
            return Case(name, f"{op} {{}} : {format}", format, format, operands)


def execute(cases: list[Case]) -> list[int]:
    runner = Path(shutil.which("mlir-runner") or "mlir-runner").resolve()
    library = runner.parent.parent / "lib" / "libmlir_c_runner_utils.so"
    main = "func.func @main() {\n" + "".join(f"call @{case.name}() : () -> ()\n" for case in cases) + "return\n}\n"
    lowered = tool("mlir-opt", *LOWERING, text="".join(case.printing() for case in cases) + main)
    printed = tool(runner, "--entry-point-result=void", f"--shared-libs={library}", text=lowered)
    return [int(line) % 2**64 for line in printed.split()]


def changed(case: Case, result: int) -> int:
    """Another last bit. All NaNs count as one, so one of those becomes 0."""
    if case.result in FORMATS:
        exponent, mantissa = FORMATS[case.result]
        if result % 2 ** (exponent + mantissa) > 2**exponent - 1 << mantissa:
            return 0
    return result ^ 1


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the pairs and the reports are left")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=400, help="how many ops")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options = parser.parse_args()
    cases = [generate(seed) for seed in range(options.seed, options.seed + options.count)]
    right = execute(cases)
    wrong = [changed(case, result) for case, result in zip(cases, right, strict=True)]
    faults = set[str]()
    for verdict, results in (("proved", right), ("refuted", wrong)):
        before, after = (
            "".join(case.function(result, applies=applies) for case, result in zip(cases, results, strict=True))
            for applies in (False, True)
        )
        outcomes = check(before, after, options.folder / verdict, options.timeout)
        for case, result in zip(cases, results, strict=True):
            if (outcome := outcomes[case.name]).verdict != verdict:
                operands = ", ".join(map(hex, case.operands))
                print(f"@{case.name}: {case.op.format(operands)} against {result:#x} is {outcome.kind()}")
                faults.add(case.name)
    print(f"{len(cases) - len(faults)} agree, {len(faults)} disagree")
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
