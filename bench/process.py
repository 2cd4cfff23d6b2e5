"""Runs a command and measures its wall time and peak memory."""

import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from .session import BenchError

TIMED_OUT = 124


@dataclass(frozen=True)
class Run:
    command: str
    status: int
    stdout: str
    stderr: str
    seconds: float
    megabytes: float

    def expect(self, *statuses: int) -> "Run":
        if self.status not in statuses:
            raise BenchError(self.describe())
        return self

    def describe(self) -> str:
        return f"`{self.command}` exited with {self.status}: {(self.stderr or self.stdout).strip()[-500:]}"


def run(*command: str | Path, cap: float | None = None, folder: Path | None = None) -> Run:
    """A command that outlasts `cap` seconds ends with the status `TIMED_OUT`."""
    words = [str(word) for word in command]
    for program in ("time", words[0]):
        if not shutil.which(program):
            raise BenchError(f"{program} is not installed; `make bench` installs it")
    # In the foreground, `timeout` waits for the child that it kills, so the child's memory is still counted.
    limit = [] if cap is None else ["timeout", "--foreground", "--signal=KILL", str(cap)]
    # A child of Python would inherit Python's peak memory. A child of GNU time does not.
    with tempfile.NamedTemporaryFile("r") as usage:
        wrapped = ["time", "--quiet", "--format=%M", f"--output={usage.name}", *limit, *words]
        start = time.perf_counter()
        done = subprocess.run(wrapped, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder, check=False)
        seconds = time.perf_counter() - start
        megabytes = int(usage.read()) * 1024 / 1e6
    status = TIMED_OUT if cap is not None and seconds >= cap else done.returncode
    stdout, stderr = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return Run(" ".join(words), status, stdout, stderr, seconds, megabytes)
