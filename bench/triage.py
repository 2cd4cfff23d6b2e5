"""How well `triage` sorts failures into their bugs."""

import random
from pathlib import Path
from typing import Any

from . import checker, corpus, output, planted, process
from .session import BenchError, Session

CASES = 9000
ROUNDS = 16
SECONDS = 10


def triage(session: Session, *arguments: str | Path) -> tuple[process.Run, Any]:
    report = session.work / "triage.json"
    done = process.run(session.tool, "triage", *arguments, "--json", report).expect(checker.REFUTED)
    return done, corpus.load(report)


def culprit(found: Any) -> str:
    return str(found["after"].split()[0].removeprefix("%"))


def require_bugs(kernel: planted.Kernel, report: Any) -> None:
    found = sorted(map(culprit, report["classes"]))
    if found != sorted(kernel.bugs()) or not report["exhausted"]:
        raise BenchError(f"@{kernel.name} has the bugs {kernel.bugs()}, but triage gives {found}, or no proof")


def hidden_bugs(session: Session) -> None:
    files, bugs = planted.PIXEL.write(session.work), len(planted.PIXEL.bugs())
    done, report = triage(session, *files)
    require_bugs(planted.PIXEL, report)
    _, blocked = triage(session, *files, "--block-inputs", "--budget", f"{done.seconds:.2f}")
    rows = [
        ["`triage`", str(bugs), str(report["rounds"]), "Yes"],
        ["Blocking single counterexamples", str(blocked["bugs_met"]), str(blocked["inputs_blocked"]), "No"],
    ]
    output.paragraph(f"{bugs} bugs on the way to one output, and {done.seconds:.2f} s for each method.")
    output.table(["Method", "Bugs found", "Rounds", "Proves that there is no other"], rows)
    output.target(f"all {bugs} bugs in at most {ROUNDS} rounds", report["rounds"] <= ROUNDS, f"{report['rounds']}")


def fuzzed_cases(session: Session) -> None:
    files, path = planted.ALU.write(session.work), session.work / "cases.npy"
    cases, seconds, formulas = planted.failing_cases(CASES, session.seed), [], set()
    for _ in range(3):
        random.Random(session.seed).shuffle(cases)
        planted.write_cases(path, cases)
        done, report = triage(session, *files, "--cases", path)
        require_bugs(planted.ALU, report)
        sorted_as = {row: culprit(found) for found in report["classes"] for row in found["cases"]}
        if sorted_as != {row: bug for row, (_, bug) in enumerate(cases)}:
            raise BenchError("some case is not in the class of its bug")
        seconds.append(done.seconds)
        formulas.add(tuple(found["formula"] for found in report["classes"]))
    exact = sum(found["label"] == "exact" for found in report["classes"])
    output.paragraph(
        f"{CASES} failing inputs of an ALU, in three orders: each is in the class of its bug. Of the "
        f"{len(report['classes'])} formulas {exact} are exact, and they {'are' if len(formulas) == 1 else 'are not'} "
        "the same for every order."
    )
    output.target(f"sorted in under {SECONDS} s", max(seconds) < SECONDS, f"{max(seconds):.1f} s at most")


def run(session: Session) -> None:
    hidden_bugs(session)
    fuzzed_cases(session)
