"""The cycles and tiles of applications as people write them, with and without `--parallel`."""

import ast
import shutil
from dataclasses import dataclass
from pathlib import Path

from . import checker, corpus, examples, output, process
from .session import BenchError, Session

FOLDER = corpus.PROJECT.parent / "shared/applications"
RESNET = examples.FOLDER / "aha/resnet_output_stationary.mlir"
MAX_RESNET_SECONDS = 30
MAX_PROOF_SHARE = 0.1


@dataclass(frozen=True)
class Job:
    name: str
    parallel: int | None = None

    def __str__(self) -> str:
        return f"{self.name} --parallel {self.parallel}" if self.parallel else self.name

    @property
    def source(self) -> Path:
        return RESNET if self.name == RESNET.stem else next((FOLDER / self.name).glob("source.*"))


LIMITS = {
    Job("gauss5_edges"): ("pes", 60),
    Job("blur_by_8"): ("cycles", 700),
    Job("matmul"): ("cycles", 270_000),
    Job("matmul", 64): ("cycles", 6_000),
    Job("fir32", 32): ("cycles", 1_200),
    Job(RESNET.stem, 256): ("cycles", 34_653),
}


def contents(path: Path) -> tuple[tuple[int, ...], bytes]:
    """The shape and the bytes of an .npy file, whose elements may be signed or not."""
    data = path.read_bytes()
    end = data.index(b"\n") + 1
    return ast.literal_eval(data[data.index(b"{") : end].decode())["shape"], data[end:]


def check_result(session: Session, job: Job, built: Path) -> None:
    inputs, result = sorted((FOLDER / job.name).glob("in*.npy")), built.with_suffix(".npy")
    arguments = [f"--in={path}" for path in inputs]
    process.run(session.tool, "run", built / "design.bs", *arguments, "--out", result).expect(checker.PROVED)
    if contents(result) != contents(FOLDER / job.name / "expected.npy"):
        raise BenchError(f"{job} does not give its expected.npy")


def measure(session: Session, job: Job) -> examples.Compiled:
    source = session.work / f"{job.name}-{job.parallel or 0}{job.source.suffix}"
    shutil.copyfile(job.source, source)
    compiled = examples.compile_proved(session, source, *(["--parallel", str(job.parallel)] if job.parallel else []))
    if job.source != RESNET:
        check_result(session, job, compiled.folder)
    return compiled


def run(session: Session) -> None:
    names = [path.parent.name for path in sorted(FOLDER.glob("*/source.*"))]
    if not names:
        output.paragraph("`../shared/applications` is absent, so only the ResNet layer is measured.")
    jobs = [*map(Job, names), *(job for job in LIMITS if job.parallel and job.name in [*names, RESNET.stem])]
    done = {}
    for job in session.subset([job for job in jobs if session.only in str(job)]):
        output.progress(f"speed: {job}")
        try:
            done[job] = measure(session, job)
        except BenchError as error:
            session.fail(str(error))
    if not done:
        return

    def row(job: Job, own: examples.Compiled) -> list[object]:
        counts = [own.figures[key] for key in ("pes", "memories", "register_files", "cycles")]
        times = [f"{own.run.seconds:.2f}", f"{sum(own.seconds.values()):.3f}"]
        return [f"`{job}`", *counts, own.figures["speed"]["ideal_cycles"], *times]

    header = ["Application", "PEs", "Memory tiles", "Register files", "Cycles", "Ideal", "Compile (s)", "Proofs (s)"]
    output.table(header, [row(job, own) for job, own in done.items()])
    for job, (figure, most) in LIMITS.items():
        if job in done:
            value = done[job].figures[figure]
            output.target(f"`{job}`: {figure} at most {most}", value <= most, str(value))
    if resnet := done.get(Job(RESNET.stem, 256)):
        seconds = resnet.run.seconds
        output.target(f"the ResNet layer in {MAX_RESNET_SECONDS} s", seconds < MAX_RESNET_SECONDS, f"{seconds:.1f} s")
    proofs = sum(sum(own.seconds.values()) for own in done.values())
    share = proofs / (sum(own.run.seconds for own in done.values()) - proofs)
    output.target(f"the proofs add at most {MAX_PROOF_SHARE:.0%}", share <= MAX_PROOF_SHARE, f"{share:.0%}")
