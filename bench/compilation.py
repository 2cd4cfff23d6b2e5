"""What validation adds to a compilation, and our PE counts beside MetaMapper's."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from . import checker, corpus, output, process
from .session import BenchError, Session

REPEATS = 3
WIDE = ("--arch", str(corpus.PROJECT / "examples/wide.toml"))


@dataclass(frozen=True)
class Measurement:
    name: str
    is_wide: bool
    unvalidated: float
    validated: float
    pes: dict[str, int]
    their_pes: dict[str, int]
    """Empty where MetaMapper has no output."""


def metamapper_pes(name: str) -> dict[str, int]:
    return {
        kernel: sum(map(corpus.is_pe, corpus.instances(module).values()))
        for pair in corpus.pairs(corpus.REGENERATED)
        if pair.source.parent.name == name
        for kernel, module in corpus.kernels(corpus.load(pair.mapped)).items()
    }


def measure(session: Session, name: str, source: Path) -> Measurement | None:
    """None for a file whose float units do not follow IEEE 754, which `compile` refuses."""
    folder = session.work / name

    def compile_with(*options: str) -> process.Run:
        # No run pays for moving an earlier one's files.
        shutil.rmtree(folder, ignore_errors=True)
        return process.run(session.tool, "compile", source, "-o", folder, "--approximate", *options)

    trial = compile_with("--no-validate")
    if trial.status == checker.BAD_INPUT and "ieee_compliance = false" in trial.stderr:
        return None
    is_wide = trial.status == checker.BAD_INPUT and "does not fit" in trial.stderr
    array = WIDE if is_wide else ()
    unvalidated, validated = [], []
    for _ in range(REPEATS):
        unvalidated.append(compile_with(*array, "--no-validate").expect(0).seconds)
        validated.append(compile_with(*array).expect(checker.PROVED).seconds)
    pes = {kernel["name"]: kernel["pes"] for kernel in corpus.load(folder / "report.json")["kernels"]}
    return Measurement(name, is_wide, min(unvalidated), min(validated), pes, metamapper_pes(name))


def times(measurements: list[Measurement]) -> list[str]:
    unvalidated, validated = sum(m.unvalidated for m in measurements), sum(m.validated for m in measurements)
    return [f"{unvalidated:.3f}", f"{validated:.3f}", f"{validated / unvalidated - 1:.0%}"]


def row(label: str, group: list[Measurement]) -> list[object]:
    theirs = sum(sum(m.their_pes.values()) for m in group) if all(m.their_pes for m in group) else "-"
    return [label, sum(len(m.pes) for m in group), *times(group), sum(sum(m.pes.values()) for m in group), theirs]


def run(session: Session) -> None:
    done = []
    for name, source in session.subset(list(corpus.sources(session.only).items())):
        output.progress(f"compile: {name}")
        try:
            if measurement := measure(session, name, source):
                done.append(measurement)
            else:
                output.paragraph(f"`{name}` is refused: its float units do not follow IEEE 754.")
        except BenchError as error:
            session.fail(str(error))
    if not done:
        return

    rows = [row(m.name + " (wide)" * m.is_wide, [m]) for m in done]
    if shared := [m for m in done if m.their_pes]:
        rows.append(row(f"**The {len(shared)} with MetaMapper output**", shared))
    rows.append(row(f"**All {len(done)}**", done))
    output.paragraph(f"Wall time, best of {REPEATS}. Files marked wide need the array of `examples/wide.toml`.")
    output.table(["File", "Kernels", "Unvalidated (s)", "Validated (s)", "Overhead", "PEs", "MetaMapper's PEs"], rows)

    counts = [(f"{m.name}: `{kernel}`", m.pes[kernel], theirs) for m in done for kernel, theirs in m.their_pes.items()]
    higher = [(kernel, ours, theirs) for kernel, ours, theirs in counts if ours > theirs]
    output.paragraph(f"We use more PEs than MetaMapper in {len(higher)} of {len(counts)} kernels.")
    if higher:
        output.table(["Kernel", "PEs", "MetaMapper's PEs"], higher)
