"""Tests that the trace of a closed random program is what mlir-runner prints, up to an assertion that fails.

The printed text is turned back into a function that prints it number by number. The two must refine each other, and
a text that lacks one token must be refuted.
"""

import argparse
import random
import re
import shutil
import subprocess
import sys
from pathlib import Path

from .fuzz_runner import LOWERING
from .fuzz_tools import check, tool

TYPES = {"i1": 1, "i8": 8, "i13": 13, "i32": 32, "i64": 64, "index": 64}
PUNCTUATION = {"( ": "open", " )": "close", ", ": "comma", "\n": "newline"}
TOKEN = re.compile(r"\( | \)|, |\n|-?\d+")


def statement(rng: random.Random, name: str, depth: int) -> list[str]:
    """`name` begins the names of its values."""
    type, kind = rng.choice(list(TYPES)), rng.choice(["scalar", "scalar", "vector", "loop", "branch", "assert"])
    numbers = [rng.randrange(-(1 << TYPES[type] - 1), 1 << TYPES[type] - 1) for _ in range(6)]
    if kind == "vector":
        shape, rows = rng.choice([("6", numbers), ("2x3", [numbers[:3], numbers[3:]])])
        vector = f"vector<{shape}x{type}>"
        return [f"{name} = arith.constant dense<{rows}> : {vector}", f"vector.print {name} : {vector}"]
    if kind in ("loop", "branch") and depth < 2:
        body = [line for part in range(2) for line in statement(rng, f"{name}_{part}", depth + 1)]
        if kind == "loop":
            return [f"affine.for {name} = 0 to {rng.randrange(3)} {{", f"vector.print {name} : index", *body, "}"]
        return [f"{name} = arith.constant {rng.randrange(2)} : i1", f"scf.if {name} {{", *body, "}"]
    if kind == "assert" and depth == 0:
        return [f"{name} = arith.constant {int(rng.random() < 0.7)} : i1", f'cf.assert {name}, ""']
    ending = rng.choice(["newline", "comma"])
    return [f"{name} = arith.constant {numbers[0]} : {type}", f"vector.print {name} : {type} punctuation <{ending}>"]


def function(name: str, lines: list[str]) -> str:
    return "\n".join([f"func.func @{name}() {{", *lines, "return", "}", ""])


def printed(lines: list[str]) -> tuple[list[str], bool]:
    """The tokens, and whether the run aborts."""
    runner = Path(shutil.which("mlir-runner") or "mlir-runner").resolve()
    library = runner.parent.parent / "lib" / "libmlir_c_runner_utils.so"
    lowered = tool("mlir-opt", *LOWERING.split(), text=function("main", lines))
    command = ["stdbuf", "-o0", str(runner), "--entry-point-result=void", f"--shared-libs={library}"]
    quiet = {"LLVM_DISABLE_SYMBOLIZATION": "1", "PATH": "/usr/bin:/bin"}
    done = subprocess.run(command, input=lowered, capture_output=True, text=True, timeout=60, check=False, env=quiet)
    aborts = done.returncode != 0
    # The empty message of an assertion is a line of its own.
    return TOKEN.findall(done.stdout[:-1] if aborts else done.stdout), aborts


def printing(tokens: list[str], aborts: bool) -> list[str]:
    lines = []
    for position, token in enumerate(tokens):
        if token in PUNCTUATION:
            lines.append(f"vector.print punctuation <{PUNCTUATION[token]}>")
            continue
        number, type = (int(token), "i64") if int(token) < 1 << 63 else (int(token) - (1 << 64), "index")
        lines.append(f"%{position} = arith.constant {number} : {type}")
        lines.append(f"vector.print %{position} : {type} punctuation <no_punctuation>")
    return [*lines, f"%goes_on = arith.constant {int(not aborts)} : i1", 'cf.assert %goes_on, ""']


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--count", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    programs = right = wrong = ""
    for seed in range(options.seed, options.seed + options.count):
        rng, name = random.Random(seed), f"seed{seed}"
        lines = ["vector.print punctuation <open>"]
        lines += [line for position in range(6) for line in statement(rng, f"%v{position}", 0)]
        tokens, aborts = printed(lines)
        programs, right = programs + function(name, lines), right + function(name, printing(tokens, aborts))
        del tokens[rng.randrange(len(tokens))]
        wrong += function(name, printing(tokens, aborts))
    questions = {"forward": (programs, right), "reverse": (right, programs), "changed": (programs, wrong)}
    failed = set()
    for question, (before, after) in questions.items():
        for name, outcome in check(before, after, options.folder / question, 60).items():
            if outcome.verdict != ("refuted" if question == "changed" else "proved"):
                print(f"{name}: {question} is {outcome.kind()}")
                failed.add(name)
    print(f"{options.count - len(failed)} agree, {len(failed)} disagree")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
