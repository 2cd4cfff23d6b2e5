"""Each mapping, with its source, its cases and what simulation has shown of it."""

import csv
import json
import re
import shlex
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..corpus import PROJECT

DATA = PROJECT.parent / "shared/temporal"
# No case takes a hundredth of this.
MAX_CYCLES = "200000"


@dataclass(frozen=True)
class Mapping:
    family: str
    file: Path
    source: Path
    options: tuple[str, ...]
    # None where the table does not say.
    agrees: bool | None

    @property
    def name(self) -> str:
        return str(self.file.relative_to(DATA))

    @property
    def cases(self) -> Path:
        return self.source.with_name("cases.json")


@dataclass(frozen=True)
class Verdict:
    word: str
    seconds: float
    check: dict[str, Any]

    @property
    def precondition(self) -> str | None:
        found = re.search(r"under --assume '(.*)'", " ".join(self.check.get("notes", [])))
        return found[1] if found else None


def rows(table: Path) -> list[list[str]]:
    with table.open() as lines:
        return [*csv.reader(lines, delimiter="\t")][1:]


def neura() -> list[Mapping]:
    found = []
    for kernel, array, _, dataflow, mapped, instructions, *_ in rows(DATA / "neura/expected.tsv"):
        folder, source = DATA / "neura" / kernel, DATA / "neura" / kernel / "input.mlir"
        options = ("--arch", str(DATA / f"neura/arch/{array}.yaml"))
        # The table gives a `gep` the size of its source's element, which the IR has lost.
        keeps_sizes = not dataflow.startswith("only with")
        for name, result in [("mapped.mlir", mapped), ("instructions.yaml", instructions)]:
            if source.exists() and (folder / array / name).exists():
                found.append(
                    Mapping("Neura", folder / array / name, source, options, keeps_sizes and result == "agrees")
                )
    return found


def openedge() -> list[Mapping]:
    found = []
    for name, _, by_word, by_immediate, _ in rows(DATA / "openedge/expected.tsv"):
        file = DATA / name
        binding, source = file.with_name("binding.json"), file.parent.with_name("source.mlir")
        failing = by_word if json.loads(binding.read_text())["stream_step"] == 4 else by_immediate
        for own, agrees in [(file, failing == "-"), (file.with_name("out.sat"), None)]:
            if own.exists():
                found.append(Mapping("OpenEdgeCGRA", own, source, ("--binding", str(binding)), agrees))
    return found


def compigra() -> list[Mapping]:
    options = ("--binding", str(DATA / "compigra/memory_config.json"))
    files = [(DATA / name, failing == "-") for name, failing, *_ in rows(DATA / "compigra/expected.tsv")]
    return [
        Mapping("Compigra", file, file.parent.with_name("source.mlir"), (*options, "--kernel", file.parts[-3]), agrees)
        for file, agrees in files
    ]


def mappings(only: str = "") -> list[Mapping]:
    """Those whose names match the regular expression `only`."""
    return [own for own in neura() + openedge() + compigra() if re.search(only, own.name)]


def check(tool: Path, source: Path, file: Path, options: tuple[str, ...], report: Path) -> Verdict:
    """No case has arrays that overlap, so that is granted."""
    report.unlink(missing_ok=True)
    command = [tool, "check", source, file, *options, "--assume", "noalias", "--json", report]
    start = time.perf_counter()
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    seconds = time.perf_counter() - start
    if done.returncode not in (0, 1, 3) or not report.exists():
        return Verdict("refused" if done.returncode in (2, 3) else "crashed", seconds, {"reason": done.stderr.strip()})
    whole = json.loads(report.read_text())
    return Verdict(whole["verdict"], seconds, whole["checks"][0])


def is_same(expected: object, found: object) -> bool:
    """Instructions have no types, so they give the bits of a float."""
    if isinstance(expected, float) and isinstance(found, int):
        return memoryview(found.to_bytes(4, "little", signed=True)).cast("f")[0] == expected
    if isinstance(expected, dict) and isinstance(found, dict):
        return all(is_same(value, found.get(key)) for key, value in expected.items())
    return expected == found


def failing_cases(tool: Path, mapping: Mapping, file: Path) -> list[int] | None:
    """Those that `run` gets wrong on `file`, which stands for the mapping. None if it refuses the file."""
    command = [str(tool), "run", str(file), *mapping.options, "--cycles", MAX_CYCLES, "--in", str(mapping.cases)]
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    if not printed:
        return None
    outputs = ("result", "results", "after")
    cases = [{key: case[key] for key in outputs if key in case} for case in json.loads(mapping.cases.read_text())]
    return [number for number, pair in enumerate(zip(cases, json.loads(printed), strict=True)) if not is_same(*pair)]


def is_confirmed(tool: Path, verdict: Verdict) -> bool:
    """Whether the command that a refutation prints shows its failure."""
    example = verdict.check["counterexample"]
    if not example.get("replay"):
        return False
    command = [str(tool), *shlex.split(example["replay"])[1:], "--cycles", MAX_CYCLES]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0 or not example["output"]:
        return "error" in done.stderr or "warning" in done.stderr
    name, _, index = example["output"].rstrip("]").partition("[")
    lines = dict(line.split(" = ") for line in done.stdout.splitlines())
    # An array that nothing stores to is not printed, and is as it was given.
    given = dict(word.removeprefix("--in=").split("=") for word in command if word.startswith("--in="))
    words = (lines.get(name) or given[name].strip("[]")).split(",")
    return bool(words[int(index or 0)].strip() != example["before"])
