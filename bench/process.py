"""Runs a command and measures its time and peak memory."""

import math
import os
import resource
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from .session import BenchError

TIMED_OUT = 124
KILLED = 137
SAMPLE_SECONDS = 0.02
# Under a cap on its CPU time, a process that only waits is ended after this many times that.
PATIENCE = 10


class Clock:
    """Whether times and caps are of the CPU, and not of the wall."""

    is_cpu = False

    @classmethod
    def read(cls) -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime if cls.is_cpu else time.perf_counter()

    @classmethod
    def limit(cls, cap: float) -> list[str]:
        # In the foreground, `timeout` waits for the child that it kills, so the child's memory is still counted.
        wall = ["timeout", "--foreground", "--signal=KILL", str(cap * PATIENCE if cls.is_cpu else cap)]
        return [*wall, "prlimit", f"--cpu={math.ceil(cap)}"] if cls.is_cpu else wall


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
    limit = [] if cap is None else Clock.limit(cap)
    # A child of Python would inherit Python's peak memory. A child of GNU time does not.
    with tempfile.NamedTemporaryFile("r") as usage:
        wrapped = ["time", "--quiet", "--format=%M", f"--output={usage.name}", *limit, *words]
        start = Clock.read()
        done = subprocess.run(wrapped, stdin=subprocess.DEVNULL, capture_output=True, cwd=folder, check=False)
        seconds = Clock.read() - start
        megabytes = int(usage.read()) * 1024 / 1e6
    # The kernel counts CPU time in ticks, and on a busy machine ends a process well before its cap.
    is_late = cap is not None and seconds >= cap * (0.5 if Clock.is_cpu and done.returncode == KILLED else 1)
    status = TIMED_OUT if is_late else done.returncode
    stdout, stderr = (stream.decode(errors="replace") for stream in (done.stdout, done.stderr))
    return Run(" ".join(words), status, stdout, stderr, seconds, megabytes)


def resident_below(pid: int) -> int:
    """The resident bytes of all descendants of a process. One that ends meanwhile counts for nothing."""
    try:
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
        children = [int(child) for text in lists for child in text.split()]
        pages = sum(int(Path(f"/proc/{child}/statm").read_text().split()[1]) for child in children)
    except OSError:
        return 0
    return pages * os.sysconf("SC_PAGE_SIZE") + sum(map(resident_below, children))


def run_tree(*command: str | Path, cap: float) -> Run:
    """As `run`, whose peak is that of the largest process. Here the processes that run at once are summed."""
    peak = 0
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(run, *command, cap=cap)
        while not wait([running], SAMPLE_SECONDS).done:
            peak = max(peak, resident_below(os.getpid()))
    done = running.result()
    return replace(done, megabytes=max(done.megabytes, peak / 1e6))
