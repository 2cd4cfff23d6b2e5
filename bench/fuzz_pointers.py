"""Tests that the checker's memory model agrees with mlir-runner on closed random C programs.

Clang compiles each program at each level of optimisation, and mlir-runner runs the result. The checker must prove that
it and a function that returns the printed number refine each other, and must refute another number.
"""

import argparse
import random
import re
import shutil
import sys
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from .fuzz_tools import ToolError, check, tool

BATCH = 10
LEVELS = ("-O0", "-O1", "-O2")
SCALARS = ("unsigned char", "unsigned short", "unsigned", "unsigned long")
LENGTH = 8


@dataclass(frozen=True)
class Array:
    """Has LENGTH elements. One of a struct has members, each with the text that selects it."""

    name: str
    element: str
    members: tuple[str, ...] = ("",)
    is_constant: bool = False


class Writer:
    """One function of a seed, and what it needs around it. Each object is written before it is read."""

    def __init__(self, seed: int) -> None:
        self.rng, self.name = random.Random(seed), f"f{seed}"
        self.outside, self.lines, self.endings = list[str](), list[str](), list[str]()
        self.arrays = list[Array]()

    def number(self) -> str:
        return f"{self.rng.getrandbits(self.rng.choice((3, 8, 32, 64)))}ul"

    def index(self, limit: int = LENGTH) -> str:
        return self.rng.choice((str(self.rng.randrange(limit)), f"(h >> {self.rng.randrange(40)}) % {limit}"))

    def writable(self) -> Array:
        return self.rng.choice([array for array in self.arrays if not array.is_constant])

    def place(self, array: Array) -> str:
        return f"{array.name}[{self.index()}]{self.rng.choice(array.members)}"

    def mix(self, value: str) -> None:
        self.lines.append(f"h = (h ^ ({value})) * 0x100000001b3 + (h >> 29);")

    def element(self, name: str) -> tuple[str, tuple[str, ...]]:
        if self.rng.random() < 0.6:
            return self.rng.choice(SCALARS), ("",)
        types = self.rng.choices(SCALARS, k=3)
        packing = self.rng.choice(("", "", "__attribute__((packed)) "))
        inner = f"struct {{ {types[1]} b[2]; }} in"
        self.outside.append(f"struct {packing}{name}_t {{ {types[0]} a; {inner}; {types[2]} c; }};")
        return f"struct {name}_t", (".a", ".in.b[0]", ".in.b[1]", ".c")

    def add_array(self) -> None:
        name = f"{self.name}_{len(self.arrays)}"
        element, members = self.element(name)
        storage = self.rng.choice(("stack", "stack", "dynamic", "malloc", "calloc", *["constant"] * bool(self.arrays)))
        self.arrays.append(Array(name, element, members, storage == "constant"))
        if storage == "constant":
            values = ", ".join(str(self.rng.randrange(256)) for _ in range(LENGTH * len(members)))
            self.outside.append(f"static const {element} {name}[{LENGTH}] = {{{values}}};")
            return
        self.lines.append(
            {
                "stack": f"{element} {name}[{LENGTH}];",
                "dynamic": f"{element} {name}[{LENGTH} + h % 3];",
                "malloc": f"{element} *{name} = malloc({LENGTH} * sizeof *{name});",
                "calloc": f"{element} *{name} = calloc({LENGTH}, sizeof *{name});",
            }[storage]
        )
        self.endings += [f"free({name});"] * storage.endswith("alloc")
        if storage != "calloc":
            self.lines.append(f"memset({name}, h, {LENGTH} * sizeof *{name});")

    def access(self) -> None:
        self.lines.append(f"{self.place(self.writable())} = h + {self.number()};")
        self.mix(self.place(self.rng.choice(self.arrays)))

    def walk(self) -> None:
        array = self.writable()
        member, name = self.rng.choice(array.members), array.name
        test = self.rng.choice((f"p != {name} + {LENGTH}", f"p < {name} + {LENGTH}", f"{name} + {LENGTH} - p > 0"))
        self.lines.append(f"for ({array.element} *p = {name} + {self.index()}; {test}; p++) {{")
        self.mix(f"(*p){member} += p - {name}")
        self.lines.append(f"if (h % {self.rng.randrange(3, 9)} == 0) break; }}")

    def copy(self) -> None:
        to, source = self.writable(), self.rng.choice(self.arrays)
        unit, count = self.rng.choice(("1", f"sizeof *{to.name}")), self.rng.randrange(LENGTH // 2 + 1)
        if to.element != source.element:
            unit = "1"
        length = self.rng.choice((str(count), f"h % {count + 1}"))
        ends = ", ".join(f"(char *){array.name} + {self.index(LENGTH // 2)} * {unit}" for array in (to, source))
        self.lines.append(f"{'memmove' if to == source else 'memcpy'}({ends}, {length} * {unit});")

    def choose(self) -> None:
        first, second = self.writable(), self.writable()
        pair = f"{{(unsigned char *){first.name}, (unsigned char *){second.name} + {self.index(LENGTH // 2)}}}"
        self.lines.append(f"{{ unsigned char *two[2] = {pair}, *p = two[h & 1], *q = two[~h & 1];")
        self.lines.append("for (int i = 0; i < 3; i++) { unsigned char *kept = p; p = q; q = kept; p[i] ^= q[i] + 1; }")
        self.mix("(p == two[0]) + (q != NULL) * 2 + *p * 4")
        self.lines.append("}")

    def call(self) -> None:
        array, name = self.writable(), f"{self.name}_call{len(self.lines)}"
        member = self.rng.choice(array.members)
        body = f"copy{member} += 3; *out = copy; return out + 1;"
        signature = f"{array.element} *{name}({array.element} copy, {array.element} *out)"
        self.outside.append(f"__attribute__((noinline)) static {signature} {{ {body} }}")
        self.mix(f"{name}({array.name}[{self.index()}], {array.name} + {self.index()})[-1]{member}")

    def pun(self) -> None:
        narrow = self.rng.choice(SCALARS[:3])
        self.lines.append(f"{{ union {{ unsigned long whole; {narrow} parts[2]; }} u = {{h}};")
        self.lines.append(f"u.parts[{self.index(2)}] = {self.place(self.rng.choice(self.arrays))};")
        self.mix("u.whole")
        self.lines.append("}")

    def program(self) -> str:
        for _ in range(self.rng.randint(1, 3)):
            self.add_array()
        steps = (self.access, self.access, self.walk, self.copy, self.choose, self.call, self.pun)
        for step in self.rng.choices(steps, k=self.rng.randint(3, 7)):
            step()
        for array in self.arrays:
            self.lines.append(f"for (int i = 0; i < {LENGTH}; i++)")
            self.mix(" + ".join(f"(unsigned long){array.name}[i]{member}" for member in array.members))
        body = "\n  ".join([*self.lines, *self.endings, "return h;"])
        # The seed is an argument of a function that is not inlined, so that the optimiser cannot compute the result.
        return "\n".join(
            [*self.outside, f"__attribute__((noinline)) unsigned long {self.name}(unsigned long h) {{\n  {body}\n}}\n"]
        )


def function(name: str, body: str) -> str:
    return f"llvm.func @{name}() -> i64 {{\n{body}\n  llvm.return %r : i64\n}}\n"


def constant(name: str, value: int) -> str:
    return f"  %{name} = llvm.mlir.constant({value % 2**64} : i64) : i64"


def with_functions(module: str, functions: str) -> str:
    end = module.rindex("}")
    return module[:end] + functions + module[end:]


def compare(seeds: range, level: str, folder: Path, timeout: float) -> dict[int, str]:
    """For each seed, how the checker and mlir-runner disagree, if they do."""
    folder.mkdir(parents=True, exist_ok=True)
    source = "#include <stdlib.h>\n#include <string.h>\n" + "".join(Writer(seed).program() for seed in seeds)
    (folder / "programs.c").write_text(source)
    compiled = tool("clang-22", level, "-w", "-S", "-emit-llvm", "-o", "-", folder / "programs.c")
    module = tool("mlir-translate", "--import-llvm", text=compiled)
    calls = {seed: f"{constant('h', hash((seed, 1)))}\n  %r = llvm.call @f{seed}(%h) : (i64) -> i64" for seed in seeds}
    closed = with_functions(module, "".join(function(f"run{seed}", call) for seed, call in calls.items()))
    printing = "".join(
        f"%r{seed} = llvm.call @run{seed}() : () -> i64\nllvm.call @printU64(%r{seed}) : (i64) -> ()\n"
        "llvm.call @printNewline() : () -> ()\n"
        for seed in seeds
    )
    main = f"llvm.func @printU64(i64)\nllvm.func @printNewline()\nllvm.func @main() {{\n{printing}llvm.return\n}}\n"
    runner = Path(shutil.which("mlir-runner") or "mlir-runner").resolve()
    library = f"--shared-libs={runner.parent.parent / 'lib' / 'libmlir_c_runner_utils.so'}"
    # The runner does not know the dialect of the data layout, and takes its own machine's.
    runnable = re.sub(r"(?m)^module attributes .*$", "module {", with_functions(closed, main))
    printed = map(int, tool(runner, "--entry-point-result=void", library, text=runnable).split())
    results = dict(zip(seeds, printed, strict=True))

    def returning(change: int) -> str:
        bodies = (function(f"run{seed}", constant("r", result ^ change)) for seed, result in results.items())
        return with_functions(module, "".join(bodies))

    faults = dict.fromkeys(seeds, "")
    for name, before, after, verdict in (
        ("forward", closed, returning(0), "proved"),
        ("reverse", returning(0), closed, "proved"),
        ("changed", closed, returning(1), "refuted"),
    ):
        # The time limit of the whole check grows with each function that is named so.
        outcomes = check(before + "// func.func\n" * len(seeds), after, folder / name, timeout)
        for seed in seeds:
            if (outcome := outcomes[f"run{seed}"]).verdict != verdict and not faults[seed]:
                faults[seed] = f"{outcome.verdict}, in {name}: {outcome.reason}"
    return faults


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the batches with a disagreement are kept")
    parser.add_argument("--seed", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=100, help="how many programs")
    parser.add_argument("--timeout", type=float, default=10, help="seconds for each proof")
    options, counts = parser.parse_args(), Counter[str]()
    for first in range(options.seed, options.seed + options.count, BATCH):
        seeds = range(first, min(first + BATCH, options.seed + options.count))
        for level in LEVELS:
            folder = options.folder / f"{first}{level}"
            try:
                faults = compare(seeds, level, folder, options.timeout)
            except ToolError as error:
                faults = dict.fromkeys(seeds, f"not run: {error}")
            for seed, fault in faults.items():
                counts["unknown" if fault.startswith("unknown") else "disagree" if fault else "agree"] += 1
                if fault:
                    print(f"{folder}: @run{seed}: {fault}", flush=True)
            if not any(faults.values()):
                shutil.rmtree(folder)
    print(", ".join(f"{counts[key]} {key}" for key in ("agree", "disagree", "unknown")))
    return int(counts["disagree"] > 0 or counts["agree"] == 0)


if __name__ == "__main__":
    sys.exit(main())
