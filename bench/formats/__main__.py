"""Gives every command damaged files of every format. It fails on a crash, a hang or a wrong exit status."""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from .. import output
from . import damage, samples
from .samples import FORMATS, Format

BAD_INPUT = 2
UNDECIDED = 3
MEMORY_BYTES = 2 << 30
ODD_FOLDER = "é d'été"


@dataclass(frozen=True)
class Trial:
    format: Format
    command: str
    label: str
    contents: bytes
    statuses: Collection[int]
    cpu_seconds: int


def attempt(trial: Trial, originals: Path, folder: Path) -> tuple[int, str]:
    """The damaged file gets the neighbours of its original."""
    original = originals / trial.format.file
    own = folder / ODD_FOLDER
    own.mkdir(parents=True)
    for source, target in ((originals, folder), (original.parent, own)):
        for path in source.iterdir():
            if target == folder or path != original:
                (target / path.name).symlink_to(path)
    (own / original.name).write_bytes(trial.contents)
    words = [word.replace("FILE", f"FOLDER/{original.name}") for word in trial.command.split()]
    words = [word.replace("FOLDER", ODD_FOLDER) for word in words]
    # The limit covers reading too, so it is short only where running out of time is an allowed outcome.
    timeout = 2 if UNDECIDED in trial.statuses else 60
    words += [f"--timeout={timeout}"] if words[1] in ("check", "compile", "triage", "configure", "bridge") else []
    limits = ["prlimit", f"--cpu={trial.cpu_seconds}", f"--data={MEMORY_BYTES}", "--core=0"]
    environment = {**os.environ, "TMPDIR": str(folder), "RAYON_NUM_THREADS": "2"}
    done = subprocess.run([*limits, *words], cwd=folder, env=environment, capture_output=True, check=False)
    return done.returncode, done.stderr.decode(errors="replace")


def fault(trial: Trial, originals: Path, kept: Path) -> str | None:
    folder = Path(tempfile.mkdtemp(prefix=f"{trial.format.name}-", dir=kept))
    status, errors = attempt(trial, originals, folder)
    if panic := re.search(r"panicked at .*\n.*", errors):
        problem = panic[0].replace("\n", " ")
    elif status not in trial.statuses:
        problem = f"exit status {status}: {errors.strip()[:160]!r}"
    elif status == BAD_INPUT and ("error" not in errors or any(folder.glob("out*")) or any(folder.glob(".cgra*"))):
        problem = "no message, or an output was left"
    else:
        shutil.rmtree(folder)
        return None
    return f"{folder.name}, {trial.label}: `{trial.command}`: {problem}"


def trials(form: Format, originals: Path, options: argparse.Namespace) -> Iterator[Trial]:
    good, chance = (originals / form.file).read_bytes(), random.Random(f"{options.seed} {form.name}")
    commands, slack = form.commands, options.slack

    def chosen() -> Collection[str]:
        return [chance.choice(commands)] if options.one_command else commands

    for label, contents in damage.hostile(good, form.syntax):
        yield from (Trial(form, command, label, contents, [BAD_INPUT], 2 * slack) for command in chosen())
    with tempfile.TemporaryDirectory() as scratch:
        status, errors = attempt(Trial(form, commands[0], "", good, [], 60), originals, Path(scratch))
    if status not in (0, 1):
        raise RuntimeError(f"`{commands[0]}` does not take the good {form.file}: {errors}")
    for label, contents in damage.saved(good, form.syntax):
        yield Trial(form, commands[0], label, contents, [status], 60)
    for _ in range(options.edits):
        contents = good
        for _ in range(chance.choice([1, 1, 2, 3])):
            contents = damage.edited(contents, form.syntax, chance) or good
        yield Trial(form, chance.choice(commands), "edited", contents, range(4), 20 * slack)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.formats", description=__doc__)
    add = parser.add_argument
    add("--tools", type=Path, default=samples.PROJECT / "target/release", metavar="DIR", help="where cgra-tv is")
    add("--work", type=Path, default=samples.PROJECT / "target/fuzz", metavar="DIR", help="for the files of faults")
    add("--format", nargs="+", choices=[form.name for form in FORMATS], help="default: all")
    add("--edits", type=int, default=300, metavar="N", help="randomly edited files of each format (default: 300)")
    add("--one-command", action="store_true", help="give each file to one command, and not to all that read it")
    add("--slack", type=int, default=1, metavar="N", help="multiplies the caps on time, for an unoptimised build")
    add("--jobs", type=int, default=os.cpu_count())
    add("--seed", type=int, default=1)
    options = parser.parse_args()
    os.environ["PATH"] = f"{options.tools.resolve()}:{os.environ['PATH']}"
    originals, kept = (options.work.resolve() / name for name in ("samples", "kept"))
    for folder in (originals, kept):
        shutil.rmtree(folder, ignore_errors=True)
    samples.write(originals)
    kept.mkdir()
    formats = [form for form in FORMATS if not options.format or form.name in options.format]
    count = faults = 0
    with ThreadPoolExecutor(options.jobs) as pool:
        for form in formats:
            for found in pool.map(lambda trial: fault(trial, originals, kept), trials(form, originals, options)):
                count, faults = count + 1, faults + bool(found)
                if found:
                    print(found, flush=True)
    output.paragraph(f"{count} runs on {len(formats)} formats: {faults} faults, whose files are in {kept}.")
    return int(faults > 0)


if __name__ == "__main__":
    sys.exit(main())
