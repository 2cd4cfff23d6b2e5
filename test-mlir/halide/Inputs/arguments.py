"""Writes statements that differ only in which argument, or which of its pixels, they read."""

from pathlib import Path

import halide as hl
from lower import lower

x, y = hl.Var("x"), hl.Var("y")
a, b = (hl.ImageParam(hl.UInt(8), 2, name) for name in "ab")
for name, value in {"first": a[x, y], "second": b[x, y], "right": a[x + 1, y]}.items():
    out = hl.Func("out")
    out[x, y] = value + 1
    out.bound(x, 0, 4).bound(y, 0, 4)
    Path(name).mkdir()
    lower(out, [a, b], Path(name, "kernel.stmt"))
