"""Pipelines that `compile` must refuse."""

import subprocess
from pathlib import Path

import halide as hl
from lower import lower
from pipelines import framed, picture, x, y

image = picture()
unbounded, external = hl.Func("out"), hl.Func("external")
unbounded[x, y] = image[x, y]
external.define_extern("fill", [], hl.UInt(8), 2)

for name, out in {
    "unbounded": unbounded,
    "unsized": framed(hl.BoundaryConditions.repeat_edge(image)[x - 1, y]),
    "floats": framed(hl.u8(hl.f32(image[x, y]) * 0.5)),
    "external": framed(external.compute_root()[x, y] + image[x, y]),
}.items():
    lower(out, [image], Path(f"{name}.stmt"))
    assert subprocess.run(["cgra-tv", "compile", f"{name}.stmt", "-o", name], check=False).returncode == 2, name
