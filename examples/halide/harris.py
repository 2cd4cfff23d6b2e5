"""The Harris corner detector in 16-bit integers. Usage: harris.py FILE.stmt"""

import sys
from pathlib import Path

import halide as hl
from lower import lower

x, y = hl.Var("x"), hl.Var("y")
THRESHOLD = 20


def stage(name: str, value: hl.Expr) -> hl.Func:
    """A Func that is kept in a line buffer."""
    func = hl.Func(name)
    func[x, y] = value
    return func.compute_root()


def harris(image: hl.ImageParam) -> hl.Func:
    def at(dx: int, dy: int) -> hl.Expr:
        return hl.i16(image[x + dx, y + dy])

    def windowed(name: str, product: hl.Expr) -> hl.Expr:
        term, window = stage(name, product >> 6), hl.RDom([(0, 3), (0, 3)], "window")
        return hl.sum(term[x + window.x, y + window.y]) >> 6

    gx = hl.clamp(at(2, 0) - at(0, 0) + 2 * (at(2, 1) - at(0, 1)) + at(2, 2) - at(0, 2), -180, 180)
    gy = hl.clamp(at(0, 2) - at(0, 0) + 2 * (at(1, 2) - at(1, 0)) + at(2, 2) - at(2, 0), -180, 180)
    xx, yy, xy = windowed("xx", gx * gx), windowed("yy", gy * gy), windowed("xy", gx * gy)
    response = stage("response", xx * yy - xy * xy - (xx + yy) * (xx + yy) / 16)

    centre = response[x + 1, y + 1]
    around = [response[x + dx, y + dy] for dy in range(3) for dx in range(3) if (dx, dy) != (1, 1)]
    is_corner = (centre > hl.max(*around)) & (centre >= THRESHOLD)
    return stage("out", hl.u8(hl.select(is_corner, 255, 0))).bound(x, 0, 58).bound(y, 0, 58)


if __name__ == "__main__":
    image = hl.ImageParam(hl.UInt(8), 2, "image")
    lower(harris(image), [image], Path(sys.argv[1]))
