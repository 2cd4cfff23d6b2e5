"""What the example applications take, and how the cost of compiling and proving them grows with the frame."""

from dataclasses import dataclass, field
from pathlib import Path
from statistics import median

from . import examples, output, process
from .session import BenchError, Session

REPEATS = 7
ROWS, COLUMNS = 1080, 1920
MAX_GROWTH = 2
MAX_HARRIS_SECONDS = 5
FIGURES = {
    "pes": "PEs",
    "memories": "Memory tiles",
    "register_files": "Register files",
    "global_buffer_banks": "Global buffer banks",
    "generators": "Generators",
    "tracks": "Tracks",
    "cycles": "Cycles",
    "routed_clock_ps": "Routed clock (ps)",
    "retimed_clock_ps": "Retimed clock (ps)",
}


@dataclass(frozen=True)
class Samples:
    """Of one application at one size."""

    source: Path
    compiled: list[examples.Compiled] = field(default_factory=list)
    checked: list[process.Run] = field(default_factory=list)

    def take(self, session: Session) -> None:
        self.compiled.append(examples.compile_proved(session, self.source))
        self.checked.append(examples.check_proved(session, self.source, self.compiled[-1].folder / "design.bs"))

    def validation(self) -> float:
        return median(sum(compiled.seconds.values()) for compiled in self.compiled)

    def runs(self, command: str) -> list[process.Run]:
        return self.checked if command == "check" else [compiled.run for compiled in self.compiled]

    def seconds(self, command: str) -> float:
        return median(run.seconds for run in self.runs(command))

    def megabytes(self, command: str) -> float:
        return median(run.megabytes for run in self.runs(command))


def measure(session: Session, name: str) -> list[Samples]:
    """At the example's own size, then at the large one if it takes an image."""
    sizes = [Samples(examples.write(session, name, examples.text(name)))]
    if examples.is_image(name):
        sizes.append(Samples(examples.write(session, f"{name}-large", examples.resized(name, ROWS, COLUMNS))))
    # The sizes alternate, so that a change in the machine's load meets both.
    for _ in range(REPEATS):
        for samples in sizes:
            samples.take(session)
    if len(sizes) > 1 and sizes[1].compiled[0].figures["cycles"] < (ROWS - 1) * COLUMNS:
        raise BenchError(f"{sizes[1].source} has too few cycles to be the large frame")
    return sizes


def show_growth(command: str, images: dict[str, list[Samples]]) -> None:
    rows, growths = [], []
    for name, (small, large) in images.items():
        row = [name]
        for cost, digits in ((Samples.seconds, 3), (Samples.megabytes, 0)):
            before, after = cost(small, command), cost(large, command)
            growths.append(after / before)
            row += [f"{before:.{digits}f}", f"{after:.{digits}f}", f"{after / before:.2f}"]
        rows.append(row)
    labels = [f"{examples.SIDE} x {examples.SIDE}", f"{ROWS} x {COLUMNS}"]
    output.paragraph(f"`cgra-tv {command}`, whole process:")
    output.table(["Application", *(f"{s} (s)" for s in labels), "Ratio", *(f"{s} (MB)" for s in labels), "Ratio"], rows)
    output.target(f"at most {MAX_GROWTH} times", max(growths) <= MAX_GROWTH, f"the largest ratio is {max(growths):.2f}")


def run(session: Session) -> None:
    done = {}
    for name in session.subset(examples.applications(session.only)):
        output.progress(f"applications: {name}")
        try:
            done[name] = measure(session, name)
        except BenchError as error:
            session.fail(str(error))
    if not done:
        return

    def row(name: str, own: Samples) -> list[object]:
        figures = own.compiled[0].figures
        return [name, *(figures[key] for key in FIGURES), f"{own.seconds('compile'):.3f}", f"{own.validation():.3f}"]

    output.paragraph(f"Medians of {REPEATS} runs. The time to compile is the whole process, with its validation.")
    header = ["Application", *FIGURES.values(), "Compile (s)", "Validation (s)"]
    output.table(header, [row(name, sizes[0]) for name, sizes in done.items()])
    if "harris" in done:
        seconds = done["harris"][0].validation()
        output.target(f"harris validated in {MAX_HARRIS_SECONDS} s", seconds < MAX_HARRIS_SECONDS, f"{seconds:.3f} s")
    if images := {name: sizes for name, sizes in done.items() if len(sizes) > 1}:
        for command in ("compile", "check"):
            show_growth(command, images)
