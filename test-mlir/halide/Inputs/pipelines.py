"""Pipelines as users write them. Each that is named, or else all, is compiled and compared with Halide's JIT."""

import sys
from collections.abc import Callable
from functools import partial

import halide as hl
import numpy as np
from jit import compare

WIDTH, HEIGHT = 24, 12
FRAME, PADDED = (HEIGHT, WIDTH), (HEIGHT + 2, WIDTH + 2)
x, y, c, xo, yo, xi, yi = (hl.Var(name) for name in ["x", "y", "c", "xo", "yo", "xi", "yi"])
check = partial(compare, compiles=True)


def picture(name: str = "image", axes: int = 2) -> hl.ImageParam:
    return hl.ImageParam(hl.UInt(8), axes, name)


def framed(value: hl.Expr | tuple[hl.Expr, ...], name: str = "out") -> hl.Func:
    out = hl.Func(name)
    out[x, y] = value
    return out.bound(x, 0, WIDTH).bound(y, 0, HEIGHT)


def scheduled(schedule: Callable[[hl.Func, hl.Func], object], name: str) -> None:
    image, across = picture(), hl.Func("across")
    across[x, y] = hl.u16(image[x, y]) + image[x + 1, y] + image[x + 2, y]
    out = framed(hl.u8((across[x, y] + across[x, y + 1] + across[x, y + 2]) / 9))
    schedule(across, out)
    check(name, out, [image], [PADDED, FRAME])


def extended(boundary: Callable[[hl.ImageParam], hl.Func], name: str) -> None:
    image = picture()
    image.dim(0).set_bounds(0, WIDTH)
    image.dim(1).set_bounds(0, HEIGHT)
    edged = boundary(image)
    out = framed(hl.i16(edged[x - 1, y]) + edged[x + 1, y] - edged[x, y - 1] - edged[x, y + 1])
    check(name, out, [image], [FRAME, FRAME])


def inputs(name: str) -> None:
    front, back, share = picture("front"), picture("back"), hl.Param(hl.UInt(8), "share")
    out = framed(hl.u8((hl.u16(front[x, y]) * share + hl.u16(back[x, y]) * (255 - share)) >> 8))
    check(name, out, [front, share, back], [FRAME, (), FRAME, FRAME])


def outputs(name: str) -> None:
    image = picture()
    a, b = image[x, y], image[x + 2, y + 2]
    both = [framed((hl.min(a, b), hl.max(a, b)), "pair"), framed(hl.i16(a) - b, "gap")]
    check(name, both, [image], [PADDED, FRAME, FRAME, FRAME])


def channels(name: str) -> None:
    image = picture(axes=3)
    gray = (77 * hl.i32(image[x, y, 0]) + 150 * hl.i32(image[x, y, 1]) + 29 * hl.i32(image[x, y, 2])) >> 8
    out = hl.Func("out")
    out[x, y, c] = hl.u8((gray + image[x, y, c]) / 2)
    out.bound(x, 0, WIDTH).bound(y, 0, HEIGHT).bound(c, 0, 3).reorder(c, x, y).unroll(c)
    check(name, out, [image], [(3, *FRAME), (3, *FRAME)])


def downsample(name: str) -> None:
    image, window = picture(), hl.RDom([(0, 2), (0, 2)])
    out = framed(hl.maximum(image[2 * x + window.x, 2 * y + window.y]))
    check(name, out, [image], [(2 * HEIGHT, 2 * WIDTH), FRAME])


def upsample(name: str) -> None:
    image = picture()
    out = framed(hl.select((x + y) % 2 == 0, image[x / 2, y / 2], hl.u8(x * y)))
    check(name, out, [image], [(HEIGHT // 2, WIDTH // 2), FRAME])


def convolution(name: str) -> None:
    image, window = picture(), hl.RDom([(0, 3), (0, 3)])
    weights = hl.Buffer(np.array([[1, -2, 3], [0, 9, -4], [5, 1, -1]], np.int16), "weights")
    total = hl.sum(hl.i32(image[x + window.x, y + window.y]) * weights[window.x, window.y])
    check(name, framed(hl.u8(hl.clamp(total / 12, 0, 255))), [image], [PADDED, FRAME])


def product(name: str) -> None:
    a, b, k, out = (
        hl.ImageParam(hl.Int(16), 2, "a"),
        hl.ImageParam(hl.Int(16), 2, "b"),
        hl.RDom([(0, 8)]),
        framed(hl.i16(0)),
    )
    out[x, y] += a[k.x, y] * b[x, k.x]
    check(name, out, [a, b], [(HEIGHT, 8), (8, WIDTH), FRAME])


def scan(name: str) -> None:
    image, column = picture(), hl.RDom([(1, WIDTH - 1)])
    out = framed(hl.u16(image[x, y]))
    out[column.x, y] += out[column.x - 1, y]
    check(name, out, [image], [FRAME, FRAME])


def disc(name: str) -> None:
    image, window = picture(), hl.RDom([(-1, 3), (-1, 3)])
    window.where(window.x * window.x + window.y * window.y <= 1)
    check(name, framed(hl.minimum(image[x + 1 + window.x, y + 1 + window.y])), [image], [PADDED, FRAME])


def cross(name: str) -> None:
    image, window = picture(), hl.RDom([(-1, 3), (-1, 3)])
    window.where(window.x * window.y == 0)
    total = hl.sum(hl.i32(image[x + 1 + window.x, y + 1 + window.y]))
    check(name, framed(hl.u8(total / 5)), [image], [PADDED, FRAME])


def produced_twice(name: str) -> None:
    image, ramp = picture(), hl.Func("ramp")
    ramp[x] = hl.u8(x * x)
    out = framed(image[x, y] + ramp[x])
    ramp.store_root().compute_at(out.split(x, xo, xi, WIDTH // 2).reorder(xi, y, xo).unroll(xo), xo)
    check(name, out, [image], [FRAME, FRAME])


def brightest(name: str) -> None:
    image, window = picture(), hl.RDom([(0, 3), (0, 3)])
    place = hl.argmax(image[x + window.x, y + window.y])
    check(name, framed(hl.u8(place[0] + 3 * place[1])), [image], [PADDED, FRAME])


def tables(name: str) -> None:
    image, curve = picture(), hl.Func("curve")
    gamma = hl.Buffer((np.sqrt(np.arange(256) / 255) * 255).astype(np.uint8), "gamma")
    curve[x] = hl.u8(x * x * (765 - 2 * x) / 65025)
    curve.compute_root()
    check(name, framed(curve[gamma[image[x, y]]]), [image], [FRAME, FRAME])


def mean(name: str) -> None:
    image = hl.ImageParam(hl.UInt(16), 2, "image")
    check(name, framed(hl.u16((hl.u32(image[x, y]) * 2 + image[x + 2, y + 2] + 1) / 3)), [image], [PADDED, FRAME])


def specialised(name: str) -> None:
    image, level = picture(), hl.Param(hl.UInt(8), "level")
    out = framed(hl.select(level > 3, image[x, y], 255 - image[x, y]))
    out.specialize(level > 3)
    # Nothing in this statement tells how its loops end.
    check(name, out, [image, level], [FRAME, (), FRAME], states_loops=True)


def padded(name: str) -> None:
    image, window = picture(), hl.RDom([(-2, 5), (-2, 5)])
    edged = hl.BoundaryConditions.repeat_edge(image, [(0, WIDTH), (0, HEIGHT)]).compute_root()
    check(name, framed(hl.u8(hl.sum(hl.i32(edged[x + window.x, y + window.y])) / 25)), [image], [FRAME, FRAME])


def row_histograms(name: str) -> None:
    """One subscript depends on data, and the other does not."""
    image, bins, column = picture(), hl.Func("bins"), hl.RDom([(0, WIDTH)])
    bins[x, y] = hl.u32(0)
    bins[hl.i32(image[column.x, y]) % 8 - 3, y] += hl.u32(image[column.x, y]) * 999
    check(name, framed(bins[x / 3 - 3, y]), [image], [FRAME, FRAME])


def warp(name: str) -> None:
    """Both subscripts depend on data."""
    image, texture = picture(), picture("texture")
    texture.dim(0).set_bounds(0, 6)
    texture.dim(1).set_bounds(0, 4)
    out = framed(texture[hl.clamp(hl.i32(image[x, y]) - 100, 0, 5), 3 - hl.i32(image[x, y]) / 64])
    check(name, out, [image, texture], [FRAME, (4, 6), FRAME])


def floats(name: str) -> None:
    image, scaled, of = picture(), hl.Func("scaled"), hl.BFloat(16)
    scaled[x, y] = hl.cast(of, image[x, y]) * hl.cast(of, -0.375)
    scaled.compute_root()
    out = framed(hl.i16(hl.select(image[x, y] > 9, scaled[x, y] - scaled[x + 2, y + 2], hl.cast(of, 2.5))))
    check(name, out, [image], [PADDED, FRAME])


SCHEDULES: dict[str, Callable[[hl.Func, hl.Func], object]] = {
    "inlined": lambda _, out: out,
    "rows": lambda across, out: across.compute_at(out, y),
    "sliding": lambda across, out: across.store_root().compute_at(out, y),
    "pixels": lambda across, out: across.store_root().compute_at(out, x).fold_storage(y, 3),
    "strips": lambda across, out: across.store_at(out.split(y, yo, yi, 4).parallel(yo), yo).compute_at(out, yi),
    "tiled": lambda across, out: across.compute_at(out.tile(x, y, xo, yo, xi, yi, 8, 4), xo),
    "shifted": lambda _, out: out.split(x, xo, xi, 10),
    "guarded": lambda _, out: out.split(x, xo, xi, 10, hl.TailStrategy.GuardWithIf),
    "transposed": lambda across, out: (across.compute_root(), out.reorder(y, x)),
    "fused": lambda _, out: out.fuse(x, y, xo),
    "vectors": lambda across, out: (across.compute_root().vectorize(x, 4), out.vectorize(x, 4).parallel(y)),
}
BOUNDARIES = ["repeat_edge", "mirror_image", "mirror_interior", "repeat_image"]
CASES: dict[str, Callable[[str], None]] = {
    **{name: partial(scheduled, schedule) for name, schedule in SCHEDULES.items()},
    **{name: partial(extended, getattr(hl.BoundaryConditions, name)) for name in BOUNDARIES},
    "constant_exterior": partial(extended, lambda image: hl.BoundaryConditions.constant_exterior(image, 7)),
    **{case.__name__: case for case in [inputs, outputs, channels, downsample, upsample, tables]},
    **{case.__name__: case for case in [convolution, product, scan, disc, brightest, mean, specialised, padded]},
    **{case.__name__: case for case in [cross, produced_twice, row_histograms, warp, floats]},
}

if __name__ == "__main__":
    for name in sys.argv[1:] or CASES:
        CASES[name](name)
