"""A separable 3 x 3 box blur. Usage: blur.py FILE.stmt"""

import sys
from pathlib import Path

import halide as hl
from lower import lower


def blur(image: hl.ImageParam) -> hl.Func:
    x, y = hl.Var("x"), hl.Var("y")
    wide, across, out = hl.Func("wide"), hl.Func("across"), hl.Func("out")
    wide[x, y] = hl.u16(image[x, y])
    across[x, y] = (wide[x, y] + wide[x + 1, y] + wide[x + 2, y]) / 3
    out[x, y] = hl.u8((across[x, y] + across[x, y + 1] + across[x, y + 2]) / 3)

    across.compute_root()
    return out.bound(x, 0, 62).bound(y, 0, 62)


if __name__ == "__main__":
    image = hl.ImageParam(hl.UInt(8), 2, "image")
    lower(blur(image), [image], Path(sys.argv[1]))
