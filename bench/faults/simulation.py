"""The judge: runs a faulty stage, and compares its outputs with the source's. It asks nothing of the prover."""

from enum import StrEnum
from functools import cache
from pathlib import Path

from .. import checker
from ..fuzz_tools import ToolError
from ..session import BenchError
from ..stages import Stage, points
from . import data, tool
from .designs import BITSTREAM, SOURCE, Design, file_of

ICARUS_SETS = 2


class Effect(StrEnum):
    SAME = "same"
    CHANGED = "changed"
    BROKEN = "does not run"


@cache
def expected(design: Design, seed: int, index: int) -> str:
    return tool.run(design.folder, *design.command("run"), SOURCE, *data.inputs(design, seed, index)).stdout


@cache
def vectors(design: Design, seed: int, index: int) -> Path:
    """For the testbench, from a run of the right bitstream that gives the source's outputs."""
    path, inputs = design.folder.with_name(f"{design.folder.name}.{index}.vectors"), data.inputs(design, seed, index)
    done = tool.run(design.folder, *design.command("run"), BITSTREAM, *inputs, "--vectors", path)
    if done.stdout != expected(design, seed, index):
        raise BenchError(f"the bitstream in {design.folder} does not give the source's outputs")
    return path


def icarus(design: Design, folder: Path, seed: int, index: int) -> Effect:
    array = folder.with_name(f"{folder.name}.vvp")
    if index == 0:
        tool.run(folder, "iverilog", "-g2005", "-o", array, *sorted((folder / "rtl").glob("*.v")))
    options = (f"+bitstream={BITSTREAM}", f"+vectors={vectors(design, seed, index)}")
    done = tool.run(folder, "vvp", "-n", array, *options, statuses=(0, 1))
    if "PASS" not in done.stdout and "FAIL" not in done.stdout:
        raise ToolError(f"`{done.command}` gave no result: {done.stdout[:600]}")
    return Effect.SAME if done.status == 0 else Effect.CHANGED


def reads_early(path: Path) -> bool:
    """Steps through a schedule, which `cgra-tv run` does not: whether some word is read before it is written."""
    stage = Stage(path)
    statements, inputs, outputs = (stage.named(kind) for kind in ("stream.statement", "cgra.input", "cgra.output"))
    buffers = stage.named("stream.feed") | stage.named("stream.write")
    for name, read in stage.named("stream.read").items():
        buffer = buffers[read.text("buffer")]
        reader, writer = statements[read.text("statement")], statements[buffer.text("statement")]
        latency = outputs[buffer.text("name")].number("cycle") if buffer.kind == "stream.write" else 0
        slack = inputs[name].number("cycle") - latency
        for point in filter(read.applies, points(reader.numbers("extents"))):
            if reader.at("schedule", point)[0] + slack < writer.at("schedule", read.at("iteration", point))[0]:
                return True
    return False


def effect(design: Design, stage: str, folder: Path, seed: int, index: int) -> Effect:
    """On one set of inputs. The sets are taken in order."""
    if stage == "rtl":
        return icarus(design, folder, seed, index)
    command = (*design.command("run"), file_of(stage), *data.inputs(design, seed, index))
    done = tool.run(folder, *command, statuses=(0, checker.BAD_INPUT))
    if done.status != 0:
        return Effect.BROKEN
    if done.stdout != expected(design, seed, index):
        return Effect.CHANGED
    is_early = stage == "scheduled" and index == 0 and reads_early(folder / file_of(stage))
    return Effect.BROKEN if is_early else Effect.SAME


@cache
def calibrate(design: Design, stage: str, seed: int) -> None:
    """A judge that saw a change without a fault would make every refutation look right."""
    if effect(design, stage, design.folder, seed, 0) != Effect.SAME:
        raise BenchError(f"without a fault, the stage {stage} in {design.folder} does not give the source's outputs")


def judge(design: Design, stage: str, folder: Path, seed: int) -> Effect:
    """Stops at the first change, so most faults take one run."""
    for index in range(ICARUS_SETS if stage == "rtl" else len(data.SETS)):
        if (found := effect(design, stage, folder, seed, index)) != Effect.SAME:
            return found
    return Effect.SAME
