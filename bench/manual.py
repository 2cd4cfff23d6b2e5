"""Runs the commands of the manual, and compares what they print with what it shows, numbers aside."""

import argparse
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from .corpus import PROJECT

BLOCK = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)
SHELL_COMMAND = re.compile(r"^.*<<'(\w+)'\n(?:.*\n)*?\1$|^.+", re.MULTILINE)
"""A line, with its here-document if it has one."""
BUILDS = re.compile(r"\b(cargo|lit|apt|apt-get|tar|sudo|export)\s")
"""These build, test or install the project, which a test cannot do."""


@dataclass
class Command:
    line: str
    shown: list[str] = field(default_factory=list)


def commands(page: str) -> Iterator[Command]:
    """The lines of `sh` blocks, and the lines that follow a prompt."""
    for language, body in BLOCK.findall(page):
        lines = body.replace("\\\n", " ").splitlines()
        if language == "sh":
            found = SHELL_COMMAND.finditer("\n".join(lines))
            yield from (Command(match[0]) for match in found if not match[0].startswith("#"))
        elif body.startswith("$ "):
            for session in re.split(r"^\$ ", "\n".join(lines), flags=re.MULTILINE)[1:]:
                line, *shown = session.splitlines()
                yield Command(line, shown)


def outline(line: str) -> str:
    return re.sub(r"-?\d[\d.]*", "0", " ".join(line.split()))


def fault(command: Command, folder: Path) -> str | None:
    line = re.sub(r"^make ", f"make -C '{PROJECT}' --dry-run ", command.line)
    shell = ["bash", "-c", f"exec 2>&1; {line}"]
    done = subprocess.run(shell, cwd=folder, stdout=subprocess.PIPE, text=True, check=False)
    printed = map(outline, done.stdout.splitlines())
    missing = next((shown for shown in command.shown if shown.strip() != "..." and outline(shown) not in printed), None)
    may_fail = any(re.search(r"^(refuted|unknown|bounded|class)|error:", shown) for shown in command.shown)
    if missing is not None:
        return f"does not print {missing!r}, but:\n{done.stdout[-3000:]}"
    return None if (done.returncode != 0) == may_fail else f"exits with {done.returncode}:\n{done.stdout[-3000:]}"


def scratch_checkout(folder: Path, tools: Path) -> Path:
    checkout = folder / "checkout"
    shutil.rmtree(folder, ignore_errors=True)
    shutil.copytree(PROJECT / "examples", checkout / "examples")
    (checkout / "target").mkdir()
    installed = {f"target/{path.name}": path for path in (PROJECT / "target").iterdir()}
    sources = {name: PROJECT / name for name in ("bench", "test-mlir", "../shared")}
    links = {**installed, **sources, "target/release": tools}
    for name, target in links.items():
        (checkout / name).symlink_to(target)
    return checkout


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.manual", description=__doc__)
    add = parser.add_argument
    add("pages", nargs="*", type=Path, default=[PROJECT / "README.md", *sorted(PROJECT.glob("docs/*.md"))])
    add("--tools", type=Path, default=PROJECT / "target/release", metavar="DIR", help="where cgra-tv is")
    add("--work", type=Path, default=PROJECT / "target/manual", metavar="DIR")
    add("--skip", default="^$", metavar="REGEX", help="leave out the commands that match")
    options = parser.parse_args()
    os.environ["PATH"] = f"{options.tools.resolve()}:{os.environ['PATH']}:/usr/lib/llvm-22/bin"
    os.environ["TMPDIR"] = str(options.work.resolve())
    count = faults = 0
    for page in options.pages:
        checkout = scratch_checkout(options.work.resolve(), options.tools.resolve())
        for command in commands(page.read_text()):
            lacks_data = "../shared" in command.line and not (checkout / "../shared").exists()
            if BUILDS.search(command.line.split(" #")[0]) or re.search(options.skip, command.line) or lacks_data:
                continue
            count += 1
            if found := fault(command, checkout):
                faults += 1
                print(f"{page.name}: `{command.line}` {found}", flush=True)
    print(f"{count} commands, {faults} faults")
    return int(faults > 0 or count == 0)


if __name__ == "__main__":
    sys.exit(main())
