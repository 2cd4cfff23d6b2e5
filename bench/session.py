"""What every section is given: its settings, a work folder and a place for errors."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from . import output

T = TypeVar("T")


class BenchError(Exception):
    """A section cannot go on."""


@dataclass(frozen=True)
class Session:
    tool: Path
    work: Path
    limit: int | None
    only: str
    cap: int
    unroll_cap: int
    flat_cap: int
    judged_cycles: int
    peers: Sequence[str]
    mutants: int
    seed: int
    baseline: Path | None = None
    """An earlier build of the tool."""
    errors: list[str] = field(default_factory=list)

    def fail(self, message: str) -> None:
        """Fails the section, but lets it finish: one run then shows every wrong verdict."""
        output.progress(f"ERROR: {message}")
        self.errors.append(message)

    def subset(self, items: Sequence[T]) -> Sequence[T]:
        if not items:
            raise BenchError("nothing to measure")
        return items[: self.limit]
