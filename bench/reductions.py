"""How proof time grows with the size of a reordered reduction."""

from . import checker, output, reduction_pairs
from .session import Session

SIZES = (10, 100, 1000)
EXPECTED = {"reordered": ("proved", checker.PROVED), "slipped": ("refuted", checker.REFUTED)}


def measure(session: Session, family: str, inputs: int) -> list[object]:
    folder = session.work / f"{family.replace(' ', '-')}-{inputs}"
    folder.mkdir()
    for name, text in reduction_pairs.generate(family, inputs, session.seed).items():
        (folder / f"{name}.mlir").write_text(text)
    row: list[object] = [family, inputs]
    for name, (expected, status) in EXPECTED.items():
        output.progress(f"reductions: {family}, {inputs} inputs, {name}")
        report = checker.check(session, folder / "plain.mlir", folder / f"{name}.mlir")
        report.run.expect(checker.PROVED, checker.REFUTED, checker.UNDECIDED)
        (verdict,), (seconds,) = report.verdicts.values(), report.seconds.values()
        if (verdict, report.run.status) != (expected, status):
            session.fail(f"{folder.name}/{name}.mlir is {verdict} with exit {report.run.status}, not {expected}")
        row += [verdict, f"{seconds * 1000:.1f}", f"{report.run.seconds * 1000:.0f}"]
    return row


def run(session: Session) -> None:
    rows = [measure(session, family, inputs) for family in reduction_pairs.FAMILIES for inputs in session.subset(SIZES)]
    output.paragraph(f"Seed {session.seed}. The slip shows on one input in 2^32.")
    times = ["Check (ms)", "Process (ms)"]
    output.table(["Reduction", "Inputs", "Reordered", *times, "With a slip", *times], rows)
