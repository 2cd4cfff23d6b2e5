"""A good file of each format, and the commands that read it."""

import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .. import planted

PROJECT = Path(__file__).resolve().parents[2]
INPUTS = PROJECT / "test-mlir/Inputs"
EXAMPLES = PROJECT / "examples"


@dataclass(frozen=True)
class Format:
    name: str
    file: str
    """In the folder of samples. The commands name it `FILE`."""
    commands: Sequence[str]

    @property
    def syntax(self) -> str:
        return Path(self.file).suffix[1:]


def source(file: str, data: str) -> list[str]:
    return [
        "cgra-tv compile FILE -o out",
        f"cgra-tv check FILE {file}",
        f"cgra-tv check {file} FILE",
        f"cgra-tv triage {file} FILE",
        f"cgra-tv run FILE {data}",
    ]


def stage(design: str, file: str, data: str) -> Format:
    commands = [f"cgra-tv check {design}.mlir FILE", f"cgra-tv run FILE {data}"]
    return Format(f"{design}-{file}", f"{design}/{file}.mlir", commands)


def bitstream(design: str, file: str, data: str) -> Format:
    commands = [f"cgra-tv check {design}.mlir FOLDER/design.bs", f"cgra-tv run FOLDER/design.bs {data}"]
    return Format(f"{design}-{file}", f"{design}/{file}", commands)


KERNEL_DATA = "--in 1 2 3"
FRAME_DATA = "--in frame.npy --out out.npy"
OPT = "cgra-opt FILE --cgra-dataflow --cgra-map --validate-each"
ALU = "alu.mlir alu-bugs.mlir"
ROUTE = ["cgra-tv check FOLDER/design.packed FOLDER/design.route", "cgra-tv check FOLDER"]
FORMATS = [
    Format("kernel", "alu.mlir", [*source("alu.mlir", KERNEL_DATA), OPT]),
    Format("application", "mirror.mlir", [*source("mirror.mlir", FRAME_DATA), OPT]),
    Format("halide", "window.stmt", source("window.stmt", FRAME_DATA)),
    Format("loops", "atax.mlir", ["cgra-tv check atax.mlir FILE", "cgra-tv check FILE atax.mlir"]),
    *(stage("alu", file, KERNEL_DATA) for file in ("dataflow", "mapped", "pipelined", "routed")),
    *(stage("mirror", file, FRAME_DATA) for file in ("dataflow", "scheduled", "memory", "retimed")),
    *(bitstream("alu", file, KERNEL_DATA) for file in ("design.bs", "design.io.json")),
    *(bitstream("mirror", file, FRAME_DATA) for file in ("design.bs", "design.io.json")),
    Format("coreir", "source.json", source("source.json", "--in 1 2")),
    Format("mapped-coreir", "mapped.json", ["cgra-tv check source.json FILE", "cgra-tv run FILE --in 1 2"]),
    Format(
        "whole-design",
        "aha/design_top.json",
        ["cgra-tv check aha/source.mlir FILE", "cgra-tv check FILE aha/design_top.json", "cgra-tv check FOLDER"],
    ),
    *(Format(file, f"aha/{file}", ROUTE) for file in ("design.packed", "design.place", "design.route", "1.graph")),
    Format("latencies", "latencies.json", ["cgra-tv check source.json mapped.json --latencies FILE"]),
    Format(
        "architecture",
        "array.toml",
        [
            "cgra-tv compile mirror.mlir -o out --arch FILE",
            "cgra-tv rtl -o out --arch FILE",
            f"cgra-tv check {ALU} --arch FILE",
            f"cgra-tv run alu.mlir {KERNEL_DATA} --arch FILE",
            "cgra-opt alu.mlir --cgra-dataflow --arch FILE",
        ],
    ),
    Format("waivers", "alu.waivers", [f"cgra-tv check {ALU} --waivers FILE"]),
    Format("baseline", "baseline.toml", [f"cgra-tv check {ALU} --baseline FILE"]),
    Format("semantics", "semantics.mlir", ["cgra-tv check before.mlir after.mlir --semantics FILE"]),
    Format("problem", "delay_line.toml", ["cgra-tv configure FILE"]),
    Format("bridge", "bridge/bridge.toml", ["cgra-tv bridge FILE -o out", "cgra-tv triage FILE"]),
    Format("trace-bridge", "bridge/traced.toml", ["cgra-tv bridge FILE -o out"]),
    Format("trace", "bridge/sub.isla", ["cgra-tv bridge FOLDER/traced.toml -o out"]),
    Format("cases", "cases.npy", [f"cgra-tv triage {ALU} --cases FILE"]),
    Format("npy", "frame.npy", ["cgra-tv run mirror.mlir --in FILE --out out.npy"]),
    Format("png", "frame.png", ["cgra-tv run mirror.mlir --in FILE --out out.npy"]),
    Format("raw", "frame.raw", ["cgra-tv run mirror.mlir --in FILE --out out.npy"]),
    Format("pgm", "frame.pgm", ["cgra-tv run mirror.mlir --in FILE --out out.npy"]),
]

TEXTS = {
    "array.toml": 'version = 1\ncolumns = 8\nrows = 8\ntracks = 5\ntopology = "wilton"\nmemory_every = 4\n'
    'memory_depth = 512\nloop_levels = 4\ncounter_bits = 16\ncycle_bits = 16\npe = "lassen67"\npe_delay = 700\n',
    "latencies.json": '{"k": {"in_0": {"latency": 2, "pe_port": []}, "in_1": {"latency": 1, "pe_port": []}}}\n',
    "alu.waivers": "# Open\n@alu: op == 0 && (sign(a) != bit(b, 3) || unsigned(`a`) mod 3 < 0x2)\n(!overflows(a * b))",
    "bridge/traced.toml": 'version = 1\nimplementation.mlir = "oracle.mlir"\noracle.isla = "."\n'
    'drive = { a = "x2", b = "x3[15:0]" }\nresults.x1 = "result"\n[instructions]\nsub = {}\n'
    'one = { oracle = { sequence = ["sub x1, x2, x3"] }, implementation.function = "sub" }\n',
    "bridge/sub.isla": "(trace\n (declare-const v1 (_ BitVec 16))\n (read-reg |x2| nil v1)\n"
    " (declare-const v2 (_ BitVec 16))\n (read-reg |x3| nil v2)\n (assert (bvule v2 #xffff))\n"
    " (define-const v3 ((_ sign_extend 112) v1))\n (write-reg |x1| nil (bvsub ((_ extract 15 0) v3) v2)))\n",
    "baseline.toml": 'version = 1\n[[accept]]\nfunction = "alu"\npass = "cse"\nreason = "slow"\n',
}


def write(folder: Path) -> None:
    """`cgra-tv` is taken from PATH."""
    folder.mkdir(parents=True)
    copied = [INPUTS / "mirror.mlir", EXAMPLES / "polybench/atax.mlir", EXAMPLES / "configure/delay_line.toml"]
    copied.append(INPUTS / "window.stmt")
    for path in [*copied, *(EXAMPLES / "dialect").iterdir(), *(PROJECT / "test-mlir/tools/check/Inputs").iterdir()]:
        shutil.copy(path, folder)
    shutil.copytree(INPUTS / "aha", folder / "aha")
    shutil.copy(PROJECT / "test-mlir/validate/aha/Inputs/1.graph", folder / "aha")
    shutil.copytree(EXAMPLES / "bridges/alu", folder / "bridge")
    for name, text in TEXTS.items():
        (folder / name).write_text(text)
    planted.ALU.write(folder)
    planted.write_cases(folder / "cases.npy", planted.failing_cases(8, 1))
    (folder / "frame.pgm").write_bytes(b"P5\n40 8\n255\n" + bytes(range(160)) * 2)
    for command in (
        "compile alu.mlir -o alu --no-validate",
        "compile mirror.mlir -o mirror --no-validate",
        "run mirror.mlir --in frame.pgm --out frame.npy",
        "run mirror.mlir --in frame.pgm --out frame.png",
        "run mirror.mlir --in frame.pgm --out frame.raw",
    ):
        subprocess.run(["cgra-tv", *command.split()], cwd=folder, check=True, stdout=subprocess.DEVNULL)
