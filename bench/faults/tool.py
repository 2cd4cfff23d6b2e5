"""Runs `cgra-tv`, or a simulator, and measures its CPU time."""

import os
import resource
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from ..fuzz_tools import ToolError

CAP_SECONDS = 600
"""Of wall time. A command that outlasts it has hung."""


@dataclass(frozen=True)
class Done:
    command: str
    status: int
    stdout: str
    stderr: str
    cpu_seconds: float


def children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(folder: Path, *words: str | Path, statuses: tuple[int, ...] = (0,)) -> Done:
    """Unlike `process.run`, this needs no GNU time, which the tests do not install."""
    command, start = shlex.join(map(str, words)), children_seconds()
    # A proof of Verilog is never taken from the user's cache.
    environment = os.environ | {"CGRA_TV_CACHE": str(folder / "cache")}
    try:
        done = subprocess.run(
            words, cwd=folder, env=environment, capture_output=True, errors="replace", timeout=CAP_SECONDS, check=False
        )
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"`{command}` did not end within {CAP_SECONDS} s") from error
    if done.returncode not in statuses:
        raise ToolError(f"`{command}` exited with {done.returncode}: {done.stderr.strip()[:600]}")
    return Done(command, done.returncode, done.stdout, done.stderr, children_seconds() - start)
