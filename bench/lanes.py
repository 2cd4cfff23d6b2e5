"""How proof time grows with the width of a vector."""

import statistics

from . import checker, examples, output
from .session import BenchError, Session

LANE = 32
WIDTHS = (LANE, 256, 4096)
REPEATS = 7
RATIO = 2
PLAIN = ["%sum = arith.addi %a, %b"]
RESPELT = {
    "a - (0 - b)": ["%zero = arith.constant dense<0>", "%minus = arith.subi %zero, %b", "%sum = arith.subi %a, %minus"],
    "(a or b) + (a and b)": ["%or = arith.ori %a, %b", "%and = arith.andi %a, %b", "%sum = arith.addi %or, %and"],
}


def function(ops: list[str], width: int) -> str:
    vector = f"vector<{width // LANE}xi{LANE}>"
    body = "".join(f"  {op} : {vector}\n" for op in [*ops, "return %sum"])
    return f"func.func @add(%a: {vector}, %b: {vector}) -> {vector} {{\n{body}}}\n"


def measure(session: Session, ops: list[str], width: int) -> float:
    before = examples.write(session, "before", function(PLAIN, width))
    report = checker.check(session, before, examples.write(session, "after", function(ops, width)))
    if report.verdicts != {"add": "proved"}:
        raise BenchError(f"not proved: {report.run.describe()}")
    return report.seconds["add"]


def run(session: Session) -> None:
    rows, ratios = [], []
    for name, ops in RESPELT.items():
        output.progress(f"lanes: {name}")
        # The widths take turns, so that a busy machine slows them alike.
        rounds = [[measure(session, ops, width) for width in WIDTHS] for _ in range(REPEATS)]
        medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
        ratios.append(max(medians) / medians[0])
        rows.append([f"`{name}`", *(f"{seconds * 1000:.2f}" for seconds in medians), f"{ratios[-1]:.2f}"])
    output.paragraph(f"Milliseconds to prove `a + b` on lanes of {LANE} bits; medians of {REPEATS} runs.")
    output.table(["Against", *(f"{width} bits" for width in WIDTHS), "Slowest, in lanes"], rows)
    output.target(f"any width in at most {RATIO} times one lane", max(ratios) <= RATIO, f"{max(ratios):.2f} times")
