"""The peers. Each answers one SMT-LIB file with its default settings."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path

from . import machine, process, verilog
from .session import BenchError, Session

# Debian's Z3 is years older than the one that pip puts beside the interpreter.
Z3 = Path(sys.executable).with_name("z3")
BITWUZLA = (sys.executable, Path(__file__).with_name("bitwuzla_runner.py"))
ABC = "berkeley-abc"
PYTHON_START_SECONDS = 1
"""At most."""
CONVERSION_SECONDS = 120


@dataclass(frozen=True)
class Answer:
    result: str
    """`unsat`, `sat` or `unknown`."""
    seconds: float
    megabytes: float


@dataclass(frozen=True)
class Solver:
    name: str
    solve: Callable[[Path, int], Answer]


def answer(run: process.Run, cap: int, spellings: dict[str, str] | None = None) -> Answer:
    """A crash or a parse error stops the benchmark: as a timeout it would flatter us."""
    if run.status == process.TIMED_OUT:
        return Answer("unknown", min(cap, run.seconds), run.megabytes)
    for result, pattern in (spellings or {word: rf"\A{word}\b" for word in ("unsat", "sat", "unknown")}).items():
        if re.search(pattern, run.expect(0).stdout):
            return Answer(result, run.seconds, run.megabytes)
    raise BenchError(f"no answer: {run.describe()}")


def command(program: str | Path, query: Path, cap: int) -> Answer:
    return answer(process.run(program, query, cap=cap), cap)


@cache
def python_megabytes() -> float:
    return process.run(sys.executable, "-c", "").megabytes


def bitwuzla(query: Path, cap: int) -> Answer:
    """Python's start-up and memory are not charged."""
    run = process.run(*BITWUZLA, query, cap=cap + PYTHON_START_SECONDS)
    found = replace(answer(run, cap), megabytes=run.megabytes - python_megabytes())
    if run.status == process.TIMED_OUT:
        return replace(found, seconds=min(cap, run.seconds - PYTHON_START_SECONDS))
    if (seconds := float(run.stdout.split()[1])) >= cap:
        return replace(found, result="unknown", seconds=cap)
    return replace(found, seconds=seconds)


@cache
def aiger(query: Path) -> Path:
    """Not charged to ABC. Yosys folds constants and shares equal cells, but calls no solver."""
    source, target = query.with_suffix(".v"), query.with_suffix(".aig")
    source.write_text(verilog.translate(query.read_text()))
    steps = "opt_expr; opt_merge; wreduce; opt_clean; techmap; opt_expr; aigmap; opt_clean"
    script = f"read_verilog {source.name}; {steps}; write_aiger {target.name}"
    process.run("yosys", "-q", "-p", script, cap=CONVERSION_SECONDS, folder=query.parent).expect(0)
    return target


def abc(script: str, query: Path, cap: int) -> Answer:
    run = process.run(ABC, "-c", script.format(aiger(query).name), cap=cap, folder=query.parent)
    spellings = {
        "unsat": r"\bUNSATISFIABLE|Networks are equivalent",
        "sat": r"\bSATISFIABLE|Networks are NOT EQUIVALENT",
        "unknown": r"UNDECIDED",
    }
    return answer(run, cap, spellings)


def chosen(session: Session) -> list[Solver]:
    def version(*words: str | Path) -> str:
        return machine.version(*words, pattern=r"\d+(\.\d+)+")

    def engine(name: str, reading: str) -> Solver:
        return Solver(f"ABC {version(ABC, '-c', 'version')}, `{name}`", partial(abc, f"{reading} {{}}; {name}"))

    makers: dict[str, Callable[[], Solver]] = {
        "bitwuzla": lambda: Solver(f"Bitwuzla {version(*BITWUZLA, '--version')}", bitwuzla),
        "z3": lambda: Solver(f"Z3 {version(Z3, '--version')}", partial(command, Z3)),
        "cvc5": lambda: Solver(f"cvc5 {version('cvc5', '--version')}", partial(command, "cvc5")),
        "abc": partial(engine, "&cec -m", "&read"),
        "iprove": partial(engine, "iprove", "read"),
    }
    return [make() for name, make in makers.items() if name in session.peers]
