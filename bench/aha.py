"""AHA's whole designs and routes: the time of each proof, and the verdicts on copies with one fault."""

import copy
import json
import random
import re
import shutil
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from . import checker, corpus, output, process
from .session import BenchError, Session

DESIGNS = corpus.DATA / "designs"
SOURCES = corpus.PROJECT / "examples/aha"
RESNET = "resnet_output_stationary"
ROUTES = ("pointwise_pnr", "two_input_add", "unsharp", RESNET)
ROUTE_SECONDS = 5
STENCILS = {
    "vah_gaussian": (DESIGNS / "vah_gaussian/design_top.json", 198 * 64),
    **{
        name: (DESIGNS / f"clockwork_{name}/{name}.json", 64 * 64)
        for name in ("conv_3_3", "gaussian", "cascade", "harris")
    },
}
"""Each with the words of its input."""
DESIGN_FAULTS = 60
ROUTE_FAULTS = 10
MORE = corpus.DATA / "more"
SETTING = re.compile(r"extent|(cycle|read_data|write_data)_(stride|starting_addr)")


def proved(session: Session, *arguments: str | Path) -> process.Run:
    return checker.check(session, *arguments).run.expect(checker.PROVED)


def settings(value: Any, path: tuple[str | int, ...] = ()) -> Iterator[tuple[str | int, ...]]:
    """The path to each stride, start and extent."""
    items = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, inner in items:
        if SETTING.fullmatch(str(key)):
            yield from ((*path, key, level) for level in range(len(inner)))
        else:
            yield from settings(inner, (*path, key))


def edited_designs(document: corpus.Json, chance: random.Random) -> Iterator[corpus.Json]:
    """Where a configuration stands twice, the edit goes into the arguments, which `run` follows."""
    modules, used = corpus.modules(document), [document["top"].removeprefix("global.")]
    for name in used:
        inner = (corpus.operation(own).removeprefix("global.") for own in corpus.instances(modules[name]).values())
        used.extend(module for module in inner if module in modules and module not in used)
    paths = [path for name in used for path in settings(modules[name], ("namespaces", "global", "modules", name))]
    doubled = {path[: path.index("modargs")] for path in paths if "modargs" in path}
    paths = [path for path in paths if "modargs" in path or path[: path.index("metadata")] not in doubled]
    while True:
        edited = copy.deepcopy(document)
        *outer, level = chance.choice(paths)
        numbers: Any = edited
        for key in outer:
            numbers = numbers[key]
        numbers[level] += chance.choice([1, -1] if numbers[level] > 1 else [1])
        yield edited


def result(session: Session, file: Path, data: Path) -> bytes | None:
    out = session.work / "out.raw"
    run = process.run(session.tool, "run", file, "--in", data, "--out", out).expect(0, checker.BAD_INPUT)
    return None if run.status else out.read_bytes()


def design_faults(session: Session, name: str) -> Counter[str]:
    (design, words), chance = STENCILS[name], random.Random(f"{session.seed} {name}")
    data, file = session.work / "in.raw", session.work / "edited.json"
    data.write_bytes(b"".join(chance.randrange(256).to_bytes(2, "big") for _ in range(words)))
    right, counts = result(session, design, data), Counter[str]()
    for _, edited in zip(range(DESIGN_FAULTS), edited_designs(corpus.load(design), chance), strict=False):
        file.write_text(json.dumps(edited))
        report = checker.check(session, SOURCES / f"{name}.mlir", file)
        (verdict,), differs = report.verdicts.values(), result(session, file, data) not in (right, None)
        counts.update([verdict, *["differs"] * differs])
        if differs and not (verdict == "refuted" and "\n  pixel " in report.run.stderr):
            kept = shutil.copy(file, session.work / f"missed-{len(session.errors)}.json")
            session.fail(f"{kept} gives another image, but is not refuted with a pixel: {report.run.describe()}")
    return counts


def edited_route(lines: list[str], kind: str, chance: random.Random) -> list[str]:
    start = {"track": "SB", "pin": "PORT", "register": "REG"}[kind]
    at = chance.choice([at for at, line in enumerate(lines) if line.startswith(start)])
    line = lines[at]
    if kind == "track":
        return [
            *lines[:at],
            re.sub(r"\d+", lambda track: str((int(track[0]) + 1) % 5), line, count=1),
            *lines[at + 1 :],
        ]
    if kind == "pin":
        return [*lines[:at], re.sub(r"\d(?= \()", lambda pin: str(int(pin[0]) ^ 1), line), *lines[at + 1 :]]
    # The hops into the register and out of it may be in two segments, which then meet at the track before it.
    track = next(lines[at - 1] for at, own in enumerate(lines) if own == line and lines[at - 1].startswith("SB"))
    edited = []
    for segment in re.split(r"(?m)^(?=Segment:|Net ID:)", "\n".join(lines)):
        heading, *nodes = segment.strip().splitlines() or [""]
        if line in nodes:
            nodes = list(dict.fromkeys(track if node == line else node for node in nodes))
            heading = re.sub(r"\d+$", str(len(nodes)), heading)
        edited += [heading, *nodes]
    return edited


def route_faults(session: Session, name: str) -> list[int]:
    """How many are refuted, and how many only drop a register that pipelining added."""
    folder = session.work / name
    shutil.copytree(DESIGNS / name, folder, copy_function=shutil.copyfile)
    route, netlist = folder / "design.route", folder / "design.packed"
    lines, chance = route.read_text().splitlines(), random.Random(f"{session.seed} {name}")
    added, statuses = added_registers(proved(session, netlist, route)), []
    for kind in ["track", "pin", "register"] * ROUTE_FAULTS:
        route.write_text("\n".join(edited_route(lines, kind, chance)))
        done = checker.check(session, netlist, route).run
        if not (kind == "register" and done.status == checker.PROVED and added_registers(done) < added):
            done.expect(checker.REFUTED)
        statuses.append(done.status)
    return [statuses.count(checker.REFUTED), statuses.count(checker.PROVED)]


def added_registers(done: process.Run) -> int:
    return sum(map(int, re.findall(r"added registers: (\d+)", done.stdout)))


def run_resnet(session: Session) -> None:
    folder, out = DESIGNS / RESNET, session.work / "resnet.raw"
    inputs = [folder / f"{array}_host_stencil.raw" for array in ("input", "kernel")]
    runs = {
        "Check the folder": proved(session, folder, "--skip=bitstream"),
        "Check it against a source": proved(session, SOURCES / f"{RESNET}.mlir", folder, "--skip=bitstream"),
        "Run it, giving `hw_output.raw`": process.run(session.tool, "run", folder, "--in", *inputs, "--out", out),
    }
    if not out.is_file() or out.read_bytes() != (folder / "hw_output.raw").read_bytes():
        raise BenchError(f"{out} is not what AHA's toolchain expects")
    output.table(
        ["ResNet layer", "Seconds", "MB"], ([k, f"{r.seconds:.2f}", f"{r.megabytes:.0f}"] for k, r in runs.items())
    )


def run_kinds(session: Session) -> None:
    """A design of each kind that Clockwork emits, for its own faults."""
    rows = []
    for design in sorted(MORE.glob("*.json")):
        report = checker.check(session, design)
        rows.append([design.stem, *report.verdicts.values(), f"{report.run.seconds:.2f}"])
    output.table(["Design", "Verdict", "Seconds"], rows)


def run(session: Session) -> None:
    rows = []
    for name in session.subset(list(STENCILS)):
        output.progress(f"aha: {name}")
        seconds = proved(session, SOURCES / f"{name}.mlir", STENCILS[name][0]).seconds
        counts = design_faults(session, name)
        rows.append([name, f"{seconds:.2f}", *(counts[key] for key in ("differs", "refuted", "proved", "unknown"))])
    output.paragraph(
        f"Each design against its source, and {DESIGN_FAULTS} copies with one stride, start or extent off by one. "
        "Each copy that gives another image for a random input is refuted with a pixel."
    )
    output.table(["Design", "Seconds", "Another image", "Refuted", "Proved", "Unknown"], rows)
    run_kinds(session)

    rows, times = [], {}
    for name in ROUTES:
        output.progress(f"aha: {name}")
        done = proved(session, DESIGNS / name / "design.packed", DESIGNS / name / "design.route")
        times[name] = done.seconds
        rows.append([name, f"{done.seconds:.2f}", *route_faults(session, name)])
    output.paragraph("Each route, and copies with a changed track, a wrong pin or a dropped register.")
    output.table(["Route", "Seconds", "Refuted", "Only an added register is gone"], rows)
    output.target(f"ResNet's route in under {ROUTE_SECONDS} s", times[RESNET] < ROUTE_SECONDS, f"{times[RESNET]:.2f} s")
    run_resnet(session)
