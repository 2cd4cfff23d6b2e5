"""Runs the tools of a fuzzing campaign, which are taken from PATH."""

import json
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


class ToolError(Exception):
    """A tool failed, crashed or hung."""


@dataclass(frozen=True)
class Outcome:
    verdict: str
    reason: str
    after: str = ""
    """What the later side gives in a counterexample."""

    def kind(self) -> str:
        """The same for outcomes that differ only in names and numbers."""
        reason = re.sub(r"\S+\.mlir\S*|%\w+|\b\d[\d,.]*", "_", self.reason.split(";")[0])
        return f"{self.verdict}: {reason}" if reason else self.verdict


def tool(*command: str | Path, text: str = "", seconds: float = 60, statuses: tuple[int, ...] = (0,)) -> str:
    try:
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=seconds, check=False)
    except subprocess.TimeoutExpired as error:
        raise ToolError(f"{command[0]} did not end within {seconds} s") from error
    if done.returncode not in statuses:
        raise ToolError(f"{command[0]} exited with {done.returncode}: {done.stderr.strip()[:600]}")
    return done.stdout


def check(before: str, after: str, folder: Path, timeout: float, *more: str) -> dict[str, Outcome]:
    """The outcome for each function. The inputs, the report and the reproducers are left in `folder`."""
    folder.mkdir(parents=True, exist_ok=True)
    sides, report = [folder / "before.mlir", folder / "after.mlir"], folder / "report.json"
    for path, text in zip(sides, (before, after), strict=True):
        path.write_text(text)
    report.unlink(missing_ok=True)
    options: list[str | Path] = ["--timeout", str(timeout), "--json", report, "--reproducer", folder, *more]
    tool("cgra-tv", "check", *sides, *options, seconds=10 + timeout * before.count("func.func"), statuses=(0, 1, 3))
    if not report.exists():
        raise ToolError(f"cgra-tv wrote no report in {folder}")
    checks = json.loads(report.read_text())["checks"]
    return {
        each["name"]: Outcome(each["verdict"], each.get("reason", ""), each.get("counterexample", {}).get("after", ""))
        for each in checks
    }
