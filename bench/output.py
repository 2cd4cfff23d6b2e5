"""Markdown on standard output, progress on standard error."""

import sys
from collections.abc import Iterable, Sequence


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def paragraph(text: str) -> None:
    print(text, end="\n\n", flush=True)


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """The first column names the row; the others are figures."""
    rule = ["---", *["---:"] * (len(header) - 1)]
    paragraph("\n".join(f"| {' | '.join(map(str, row))} |" for row in [header, rule, *rows]))


def target(goal: str, is_met: bool, found: str) -> None:
    """A miss is a result, so it does not fail the section."""
    paragraph(f"Target, {goal}: {'met' if is_met else '**MISSED**'}; {found}.")
