"""Sharpens a picture by adding what a Gaussian blur takes from it. Usage: unsharp.py FILE.stmt"""

import sys
from pathlib import Path

import halide as hl
from lower import lower


def unsharp(image: hl.ImageParam) -> hl.Func:
    x, y = hl.Var("x"), hl.Var("y")
    gray, weight, blurred, out = (hl.Func(name) for name in ("gray", "weight", "blurred", "out"))
    gray[x, y] = hl.i32(image[x, y])
    weight[x] = hl.mux(x, [1, 4, 6, 4, 1])
    taps = hl.RDom([(0, 5), (0, 5)], "taps")
    blurred[x, y] = 0
    blurred[x, y] += weight[taps.x] * weight[taps.y] * gray[x + taps.x, y + taps.y]
    centre = gray[x + 2, y + 2]
    detail = centre - blurred[x, y] / 256
    out[x, y] = hl.u8_sat(centre + detail * 3 / 2)

    blurred.update().unroll(taps.x).unroll(taps.y)
    return out.bound(x, 0, 60).bound(y, 0, 60)


if __name__ == "__main__":
    image = hl.ImageParam(hl.UInt(8), 2, "image")
    lower(unsharp(image), [image], Path(sys.argv[1]))
