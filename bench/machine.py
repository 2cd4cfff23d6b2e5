"""What the figures were measured on."""

import os
import re
from pathlib import Path

from . import process


def cpu() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    cores = len(os.sched_getaffinity(0))
    return f"{model[1] if model else os.uname().machine}, {cores} core{'s' * (cores > 1)}"


def version(*command: str | Path, pattern: str = r".+") -> str:
    found = re.search(pattern, process.run(*command).expect(0).stdout)
    return found[0] if found else "(version unknown)"
