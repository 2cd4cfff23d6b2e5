"""The proof of the loaded Verilog on the default array, beside Yosys with ABC, and the search for configurations."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from . import checker, corpus, examples, flattened, machine, output, process
from .session import BenchError, Session

APPLICATION = "harris"
MAX_COLD_SECONDS, MAX_WARM_SECONDS, MAX_MEGABYTES = 60, 2, 2000
CAP_SECONDS = 400
"""Of one run of cgra-tv."""


@dataclass(frozen=True)
class Case:
    label: str
    expected: str
    edit: tuple[str, str] | None = None
    """Of `pe.v`."""
    is_warm: bool = False
    """Whether it keeps the cache of the case before."""


COLD = Case("As written, cold", "proved")
WARM = Case("As written, warm", "proved, from the cache", is_warm=True)
FAULTY = Case("The arithmetic shift fills with zeros, cold", "refuted", ("$signed(a) >>> c", "a >>> c"))
CASES = (
    COLD,
    WARM,
    Case("Float subtraction flips bit 0, cold", "proved, with a warning", ("b ^ 16'h8000", "b ^ 16'h0001")),
    FAULTY,
)


def edited(rtl: Path, case: Case) -> Path:
    if case.edit is None:
        return rtl
    folder = rtl.with_name("edited")
    shutil.copytree(rtl, folder, dirs_exist_ok=True)
    text = (rtl / "pe.v").read_text()
    if case.edit[0] not in text:
        raise BenchError(f"{rtl / 'pe.v'} has no `{case.edit[0]}` to edit")
    (folder / "pe.v").write_text(text.replace(*case.edit))
    return folder


def check(session: Session, source: Path, bitstream: Path, rtl: Path, case: Case) -> process.Run:
    output.progress(f"rtl: {case.label}")
    cache, report = session.work / "cache", session.work / "report.json"
    if not case.is_warm:
        shutil.rmtree(cache, ignore_errors=True)
    options = ("--rtl", edited(rtl, case), "--json", report, "--vcd", session.work / "rtl.vcd")
    command = ("env", f"CGRA_TV_CACHE={cache}", session.tool, "check", source, bitstream, *options)
    run = process.run_tree(*command, cap=CAP_SECONDS).expect(checker.PROVED, checker.REFUTED, checker.UNDECIDED)
    last = corpus.load(report)["checks"][-1]
    notes = " ".join(last.get("notes", []))
    found = last["verdict"] + ", with a warning" * ("warning" in notes) + ", from the cache" * ("before" in notes)
    if (last["stage"], found) != ("rtl", case.expected):
        session.fail(f"`{run.command}` is {found} at the stage {last['stage']}, not {case.expected}")
    return run


def run(session: Session) -> None:
    source, rtl = examples.write(session, APPLICATION, examples.text(APPLICATION)), session.work / "rtl"
    bitstream = examples.compile_proved(session, source).folder / "design.bs"
    process.run(session.tool, "rtl", "-o", rtl).expect(0)
    runs = {case: check(session, source, bitstream, rtl, case) for case in CASES}
    output.paragraph(f"`cgra-tv check --rtl` on {APPLICATION}, with {machine.version('yosys', '-V')}, whole process:")
    rows = [[case.label, case.expected, f"{one.seconds:.2f}", f"{one.megabytes:.0f}"] for case, one in runs.items()]
    output.table(["Verilog", "Verdict", "Time (s)", "Peak memory (MB)"], rows)
    cold = max(one.seconds for case, one in runs.items() if not case.is_warm)
    warm, peak = runs[WARM].seconds, max(one.megabytes for one in runs.values())
    output.target(f"under {MAX_COLD_SECONDS} s cold", cold < MAX_COLD_SECONDS, f"at most {cold:.1f} s")
    output.target(f"under {MAX_WARM_SECONDS} s warm", warm < MAX_WARM_SECONDS, f"{warm:.2f} s")
    output.target(f"under {MAX_MEGABYTES} MB", peak < MAX_MEGABYTES, f"at most {peak:.0f} MB")

    rows = []
    for label, prunes in (("All tiles", False), ("Only the tiles that the bitstream writes", True)):
        output.progress(f"rtl: Yosys and ABC, {label.lower()}")
        folder = session.work / ("pruned" if prunes else "whole")
        flattened.configure(rtl, bitstream, folder, prunes=prunes)
        attempt = flattened.attempt(folder, session.flat_cap)
        rows.append([label, attempt.outcome, f"{attempt.seconds:.0f}", f"{attempt.megabytes:.0f}"])
    output.paragraph(f"Yosys and ABC, capped at {session.flat_cap} s and {flattened.MEMORY_BYTES / 1e9:.0f} GB:")
    output.table(["Flattened", "Outcome", "Time (s)", "Peak memory (MB)"], rows)


def run_configure(session: Session) -> None:
    problems = [path for path in sorted((examples.FOLDER / "configure").glob("*.toml")) if session.only in path.stem]
    rows = []
    for problem in session.subset(problems):
        output.progress(f"configure: {problem.stem}")
        one = process.run_tree(session.tool, "configure", problem, cap=CAP_SECONDS).expect(checker.PROVED)
        rows.append([problem.stem, f"{one.seconds:.2f}", f"{one.megabytes:.0f}"])
    output.table(["Problem", "Time (s)", "Peak memory (MB)"], rows)
