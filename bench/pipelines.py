"""What it costs to prove every step from tensors to the llvm dialect, and how that grows with the sizes."""

import re
import statistics
from pathlib import Path

from . import corpus, examples, output
from .loops import Validated, validate
from .session import BenchError, Session

FOLDER = corpus.PROJECT.parent / "shared/pipelines"
PROGRAMS = ("conv_f32", "mlp_i8", "mlp_dyn", "softmax_f32")
TO_LOOPS = (
    "linalg-generalize-named-ops,linalg-fuse-elementwise-ops,canonicalize,"
    "one-shot-bufferize{bufferize-function-boundaries function-boundary-type-conversion=identity-layout-map},"
    "buffer-deallocation-pipeline,convert-linalg-to-affine-loops"
)
TO_LLVM = (
    "func.func(affine-loop-tile{tile-size=8},affine-scalrep),expand-strided-metadata,lower-affine,cse,"
    "convert-scf-to-cf,convert-to-llvm,reconcile-unrealized-casts"
)
MISCOMPILED_BY_FUSION = ("conv_f32", "softmax_f32")
"""By LLVM 22.1.8."""
FACTOR = 10
KEPT = {1: 1, 3: 3, 4: 4, 18: 16 * FACTOR + 2}
"""The convolution keeps its batch, its window and its padding. It also keeps its input channels: with more than one
tile of them, tiling reorders the float sums, which is rightly refuted."""
REPEATS = 3
SECONDS = 5
RATIO = 2


def scaled(text: str) -> str:
    """With each static size of a tensor of data `FACTOR` times as large."""

    def size(found: re.Match[str]) -> str:
        return f"{KEPT.get(int(found[1]), int(found[1]) * FACTOR)}x"

    # Strides and dilations are tensors of i64.
    return re.sub(r"(?<=tensor<)[\d?x]+x(?!i64)(?=[if])", lambda shape: re.sub(r"(\d+)x", size, shape[0]), text)


def proved(session: Session, source: Path) -> Validated:
    output.progress(f"pipelines: {source.stem}")
    done = validate(session, source, f"{TO_LOOPS},{TO_LLVM}", reorders=False)
    if done.verdict != "proved":
        raise BenchError(f"{source.stem} is {done.verdict}: {done.run.describe()}")
    return done


def seconds(session: Session, source: Path) -> list[float]:
    """Of the whole process, as the program is and scaled."""
    larger = session.work / f"{source.stem}-larger.mlir"
    larger.write_text(scaled(source.read_text()))
    # The sizes take turns, so that a busy machine slows them alike.
    runs = [[proved(session, each).run.seconds for each in (source, larger)] for _ in range(REPEATS)]
    return [statistics.median(times) for times in zip(*runs, strict=True)]


def fusion(session: Session, sources: list[Path]) -> None:
    rows: list[list[str]] = []
    for source in sources:
        done = validate(session, source, f"{TO_LOOPS},func.func(affine-loop-fusion)", reorders=False)
        if done.verdict != ("refuted" if source.stem in MISCOMPILED_BY_FUSION else "proved"):
            session.fail(f"{source.stem} is {done.verdict} under affine-loop-fusion")
        rows.append([source.stem, done.verdict, f"{done.run.seconds:.2f}"])
    output.paragraph("The same as far as the loops, and then `affine-loop-fusion`.")
    output.table(["Program", "Verdict", "Seconds"], rows)


def run(session: Session) -> None:
    shared = [FOLDER / f"{name}.mlir" for name in PROGRAMS if FOLDER.is_dir()]
    if not shared:
        output.paragraph("Only the example: `../shared/pipelines` is absent.")
    every = [*shared, examples.FOLDER / "networks" / "classifier.mlir"]
    sources = list(session.subset([source for source in every if session.only in source.stem]))
    times = {source.stem: seconds(session, source) for source in sources}
    output.paragraph(f"Seconds for `mlir-opt` to run and prove all the steps; medians of {REPEATS} runs.")
    rows = [[name, f"{small:.2f}", f"{large:.2f}"] for name, (small, large) in times.items()]
    output.table(["Program", "As it is", f"Sizes {FACTOR} times as large"], rows)
    slowest, ratio = max(small for small, _ in times.values()), max(large / small for small, large in times.values())
    output.target(f"each program in under {SECONDS} s", slowest < SECONDS, f"{slowest:.2f} s at most")
    output.target(f"the larger sizes in at most {RATIO} times that", ratio <= RATIO, f"{ratio:.2f} times at most")
    fusion(session, sources)
