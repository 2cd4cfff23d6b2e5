"""Measures cgra-tv. Tables go to standard output as Markdown, progress to standard error."""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from . import (
    aha,
    applications,
    bridges,
    compilation,
    corpus,
    halide,
    identities,
    lanes,
    loops,
    machine,
    mlir_tv,
    mutants,
    output,
    peers,
    pipelines,
    process,
    reductions,
    release,
    rtl,
    scale,
    speed,
    triage,
    unrolling,
    verdicts,
)
from .garnet import designs as garnet
from .garnet import flips as garnet_flips
from .mappings import mutants as mapping_mutants
from .mappings import verdicts as mappings
from .session import BenchError, Session
from .tokens import mutants as token_mutants
from .tokens import verdicts as tokens

SECTIONS: dict[str, Callable[[Session], None]] = {
    "applications": applications.run,
    "speed": speed.run,
    "halide": halide.run,
    "unrolling": unrolling.run,
    "rtl": rtl.run,
    "release": release.run,
    "configure": rtl.run_configure,
    "loops": loops.run,
    "pipelines": pipelines.run,
    "mlir-tv": mlir_tv.run,
    "mappings": mappings.run,
    "mapping-mutants": mapping_mutants.run,
    "tokens": tokens.run,
    "token-mutants": token_mutants.run,
    "lanes": lanes.run,
    "triage": triage.run,
    "bridges": bridges.run,
    "scale": scale.run,
    "peers": peers.run,
    "reductions": reductions.run,
    "identities": identities.run,
    "compile": compilation.run,
    "verdicts": verdicts.run,
    "aha": aha.run,
    "garnet": garnet.run,
    "garnet-flips": garnet_flips.run,
    "mutants": mutants.run,
}
SELF_CONTAINED = {
    "applications",
    "speed",
    "halide",
    "unrolling",
    "rtl",
    "release",
    "configure",
    "loops",
    "pipelines",
    "mlir-tv",
    "mappings",
    "mapping-mutants",
    "tokens",
    "token-mutants",
    "lanes",
    "reductions",
    "identities",
    "triage",
    "scale",
}


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)} (default: all)")
    add("--tools", type=Path, default=corpus.PROJECT / "target/release", metavar="DIR", help="where cgra-tv is")
    add("--baseline", type=Path, metavar="DIR", help="where an earlier cgra-tv is, for the section release")
    add("--cpu", action="store_true", help="measure and cap the CPU time of processes, as on a shared machine")
    add("--limit", type=positive, metavar="N", help="take only the first N files or sizes of a section")
    add("--only", default="", metavar="TEXT", help="take only the designs whose name contains TEXT")
    add("--cap", type=positive, default=10, metavar="SECONDS", help="time for each query or pass (default: 10)")
    add("--unroll-cap", type=positive, default=60, metavar="SECONDS", help="time for each unrolling (default: 60)")
    add("--flat-cap", type=positive, default=600, metavar="SECONDS", help="time for each flattening (default: 600)")
    add(
        "--judged-cycles", type=positive, default=10**6, metavar="N", help="the most for each flip (default: its frame)"
    )
    add("--peer", action="append", choices=peers.NAMES, help="take only this peer; may be repeated (default: all)")
    add("--mutants", type=positive, default=3000, metavar="N", help="how many mutants (default: 3000)")
    add("--seed", type=int, default=1, help="of the reorderings and the mutants (default: 1)")
    options = parser.parse_args()
    for section in options.sections:
        if section not in SECTIONS:
            parser.error(f"no section {section!r}; there are {', '.join(SECTIONS)}")
    if options.baseline and not (options.baseline / "cgra-tv").is_file():
        parser.error(f"no cgra-tv in {options.baseline}")
    if not (options.tools / "cgra-tv").is_file():
        parser.error(f"no cgra-tv in {options.tools}; run `make build`, or give --tools")
    return options


def run_section(name: str, options: argparse.Namespace) -> bool:
    """Whether every verdict was right. If not, the work files stay as the reproducer."""
    output.paragraph(f"## {name}")
    if name not in SELF_CONTAINED | {"bridges"} and not corpus.DATA.is_dir():
        output.paragraph("Skipped: `../shared/aha` is absent.")
        return True
    work = Path(tempfile.mkdtemp(prefix=f"cgra-tv-bench-{name}-"))
    tool = options.tools.resolve() / "cgra-tv"
    chosen = options.peer or peers.NAMES
    caps = options.cap, options.unroll_cap, options.flat_cap, options.judged_cycles
    baseline = options.baseline.resolve() / "cgra-tv" if options.baseline else None
    session = Session(tool, work, options.limit, options.only, *caps, chosen, options.mutants, options.seed, baseline)
    try:
        SECTIONS[name](session)
    except BenchError as error:
        session.fail(str(error))
    finally:
        if not session.errors:
            shutil.rmtree(work)
    if session.errors:
        output.paragraph(f"**FAILED**, so do not use these figures. The first error: {session.errors[0]}")
        output.progress(f"{name} FAILED with {len(session.errors)} error(s); its files are kept in {work}")
    return not session.errors


def main() -> int:
    options = arguments()
    process.Clock.is_cpu = options.cpu
    try:
        output.paragraph(f"{machine.version(options.tools.resolve() / 'cgra-tv', '--version')} on {machine.cpu()}.")
    except BenchError as error:
        output.progress(f"ERROR: {error}")
        return 1
    if options.cpu:
        output.paragraph("The times of processes are CPU times, summed over their threads and children.")
    passed = [run_section(name, options) for name in options.sections or SECTIONS]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
