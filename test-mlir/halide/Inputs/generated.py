"""Random pipelines with random schedules. Usage: generated.py FIRST_SEED COUNT"""

import random
import subprocess
import sys

import halide as hl
import numpy as np
from jit import TrivialOutput, compare, noise

WIDTH, HEIGHT = 16, 12
TYPES = [hl.Int(8), hl.UInt(8), hl.Int(16), hl.UInt(16)]
x, y, xo, yo, xi, yi = (hl.Var(name) for name in ["x", "y", "xo", "yo", "xi", "yi"])


def expression(chance: random.Random, funcs: list[hl.Func], of: hl.Type, depth: int) -> hl.Expr:
    def operand(own: hl.Type = of) -> hl.Expr:
        return expression(chance, funcs, own, depth - 1)

    def weighted() -> hl.Expr:
        return hl.i32(operand(chance.choice(TYPES))) * chance.randint(-4, 9)

    if depth == 0:
        return hl.cast(of, chance.choice(funcs[-2:])[x + chance.randrange(3), y + chance.randrange(3)])
    number = chance.choice([2, 3, 4, 5, 7, 16, 25])
    forms = [
        lambda: operand() + operand(),
        lambda: operand() - operand(),
        lambda: operand() * number,
        lambda: operand() / number,
        lambda: operand() % number,
        lambda: operand() >> number % 8,
        lambda: operand() ^ operand(),
        lambda: hl.min(operand(), operand()),
        lambda: hl.max(operand(), operand()),
        lambda: hl.absd(operand(), operand()),
        lambda: hl.select(operand() < operand(), operand(), number),
        lambda: hl.select((x + y) % 3 == 0, operand(), operand()),
        lambda: operand(chance.choice(TYPES)),
        lambda: (weighted() + weighted() + number) / number,
        lambda: hl.saturating_cast(of, hl.i32(operand(chance.choice(TYPES[:2]))) * 3 - number),
    ]
    return hl.cast(of, chance.choice(forms)())


def stage(chance: random.Random, funcs: list[hl.Func]) -> hl.Func:
    func = hl.Func("stage")
    if chance.random() < 0.7 or funcs[-1].type().bits() > 16:
        func[x, y] = expression(chance, funcs, chance.choice(TYPES), chance.randint(1, 2))
        return func
    window = hl.RDom([(0, chance.randint(1, 3)), (0, chance.randint(2, 3))])
    func[x, y] = hl.i32(chance.randint(-9, 9))
    func[x, y] += hl.i32(funcs[-1][x + window.x, y + window.y]) * (window.x - window.y + chance.randint(-1, 2))
    return func


def schedule(chance: random.Random, stages: list[hl.Func], out: hl.Func) -> None:
    out.split(y, yo, yi, chance.choice([2, 3, 4, 5, HEIGHT]))
    places = [
        lambda func: func.compute_root(),
        lambda func: func.store_root().compute_at(out, yo),
        lambda func: func.compute_at(out, yo),
        lambda func: func.store_at(out, yo).compute_at(out, yi),
        lambda func: func.store_root().compute_at(out, yi),
        lambda func: func.store_at(out, yi).compute_at(out, x),
        lambda func: func,
    ]
    # A producer is computed no further in than its consumers.
    for func, place in zip(stages, sorted(chance.choices(range(len(places)), k=len(stages))), strict=True):
        places[place](func)


def pipeline(seed: int, *, is_scheduled: bool) -> tuple[hl.Func, hl.ImageParam, list[tuple[int, ...]]]:
    chance = random.Random(seed)
    image, funcs = hl.ImageParam(chance.choice(TYPES), 2, "image"), [hl.Func("source")]
    funcs[0][x, y] = image[x, y]
    for _ in range(chance.randint(1, 3)):
        funcs.append(stage(chance, funcs))
    out, side = hl.Func("out"), 2 * len(funcs)
    last = expression(chance, funcs, hl.Int(16), 1)
    out[x, y] = last + hl.i16(funcs[-1][x, y] / 3) + hl.i16(funcs[-1][x + 1, y + 2])
    out.bound(x, 0, WIDTH).bound(y, 0, HEIGHT)
    if is_scheduled:
        schedule(chance, funcs[1:], out)
    image.dim(0).set_bounds(0, WIDTH + side)
    image.dim(1).set_bounds(0, HEIGHT + side)
    return out, image, [(HEIGHT + side, WIDTH + side), (HEIGHT, WIDTH)]


def is_miscompiled(seed: int) -> bool:
    """Whether the schedule changes what Halide's own JIT gives."""
    results = []
    for is_scheduled in (True, False):
        out, image, shapes = pipeline(seed, is_scheduled=is_scheduled)
        data = noise(image.type(), shapes[0], np.random.default_rng(1))
        image.set(hl.Buffer(data))
        results.append(np.array(out.realize([WIDTH, HEIGHT])))
    return not np.array_equal(*results)


def trial(seed: int) -> str:
    out, image, shapes = pipeline(seed, is_scheduled=True)
    for compiles, refusal in [(False, "refused"), (True, "only run")]:
        try:
            compare(f"seed{seed}", out, [image], shapes, compiles=compiles)
        except (TrivialOutput, hl.HalideError):
            return "discarded"
        except AssertionError:
            if not is_miscompiled(seed):
                raise
            return "miscompiled by Halide"
        except subprocess.CalledProcessError as error:
            if error.returncode != 2:
                raise
            return refusal
    return "proved"


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    for seed in range(first, first + count):
        print(f"outcome of seed {seed}: {trial(seed)}", flush=True)
