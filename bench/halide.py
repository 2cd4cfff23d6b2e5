"""Halide pipelines, compiled, proved and compared with Halide's JIT by the scripts of the tests."""

import os
import re
from collections import Counter

from . import corpus, output, process
from .session import Session

PYTHON = corpus.PROJECT / "target/venv/bin/python"
SCRIPTS = corpus.PROJECT / "test-mlir/halide/Inputs"
RANDOM_PIPELINES = 200
CAP_SECONDS = 1800


def printed_by(session: Session, script: str, *arguments: str) -> str:
    """A script fails if an output differs from the JIT's, or a proof does not succeed."""
    output.progress(f"halide: {script}")
    paths = f"PATH={session.tool.parent}:{os.environ['PATH']}", f"PYTHONPATH={corpus.PROJECT / 'examples/halide'}"
    run = process.run("env", *paths, PYTHON, "-B", SCRIPTS / script, *arguments, cap=CAP_SECONDS, folder=session.work)
    return run.expect(0).stdout


def run(session: Session) -> None:
    compiled = printed_by(session, "examples.py") + printed_by(session, "pipelines.py")
    rows = re.findall(r"proved +(\w+) \(\d+ stages, ([\d.]+) s; PEs (\d+), memories (\d+).* cycles (\d+)", compiled)
    output.paragraph("Each bitstream is proved, and gives what the JIT does:")
    output.table(["Pipeline", "Proofs (s)", "PEs", "Memories", "Cycles"], rows)
    forms = printed_by(session, "operators.py").count("equals the JIT")
    output.paragraph(f"The operators agree with the JIT on all {forms} scalar and vector types.")
    generated = printed_by(session, "generated.py", str(session.seed), str(session.limit or RANDOM_PIPELINES))
    outcomes = Counter(re.findall(r"outcome of seed \d+: (.*)", generated))
    output.paragraph("Random pipelines with random schedules. None differs from the JIT where that agrees with itself:")
    output.table(["Outcome", "Pipelines"], outcomes.most_common())
