"""Each of Halide's operators has its own meaning here, on every type and on the values at which languages differ."""

import sys

import halide as hl
from jit import compare

SAMPLES = 512
x, row = hl.Var("x"), hl.Var("row")


def results(a: hl.Expr, b: hl.Expr) -> list[hl.Expr]:
    of = a.type()
    unsigned, wide = hl.UInt(of.bits()), of.with_bits(2 * of.bits())
    distance = hl.cast(unsigned, b) % of.bits()
    either_way = hl.cast(hl.Int(of.bits()), b) % 15 - 7
    divisors = [3, 8, 100] + [-1, -4, -5] * of.is_int()
    targets = [hl.Int(8), hl.UInt(8), hl.Int(16), hl.UInt(16)]
    return [
        *(a + b, a - b, a * b, -a, a / b, a % b, hl.min(a, b), hl.max(a, b), hl.abs(a), hl.absd(a, b)),
        *(a / divisor for divisor in divisors),
        *(a % divisor for divisor in divisors),
        *(a & b, a | b, a ^ b, ~a, a << distance, a >> distance, a << either_way, a >> either_way, a >> 3, a << 5),
        *(a < b, a <= b, a == b, a != b, (a > 3) & (b >= 2) | (a == 0)),
        *(hl.div_round_to_zero(a, hl.max(b, 1)), hl.mod_round_to_zero(a, hl.max(b, 1))),
        *(hl.popcount(a), hl.count_leading_zeros(a), hl.count_trailing_zeros(a)),
        *(hl.cast(target, a) / 3 for target in targets),
        *(hl.saturating_cast(target, hl.i32(a) - b) for target in targets),
        hl.cast(wide, a) * b >> of.bits(),
        (hl.cast(wide, a) + b + 1) / 2,
        hl.i32(a) * 30000 / 7,
        (hl.i32(a) * 3 - b + 40000) / 10,
        hl.u32(a) / 5,
        hl.reinterpret(hl.Int(of.bits()), a) / 2,
        hl.lerp(a, b, hl.cast(unsigned, a * b)),
        hl.select(a < b, a, a == b, 5, b),
    ]


for of in [hl.Int(8), hl.UInt(8), hl.Int(16), hl.UInt(16)]:
    # Vectors bring intrinsics, such as widening_add, in the place of casts.
    for lanes in [1, 2]:
        name = f"{'' if of.is_int() else 'u'}int{of.bits()}x{lanes}"
        if sys.argv[1:] and name not in sys.argv[1:]:
            continue
        a, b, out = hl.ImageParam(of, 1, "a"), hl.ImageParam(of, 1, "b"), hl.Func("out")
        rows = [hl.cast(hl.Int(16), result) for result in results(a[x], b[x])]
        out[x, row] = hl.mux(row, rows)
        out.bound(x, 0, SAMPLES).bound(row, 0, len(rows)).unroll(row)
        if lanes > 1:
            out.vectorize(x, lanes)
        shapes = [(SAMPLES,), (SAMPLES,), (len(rows), SAMPLES)]
        compare(name, out, [a, b], shapes, compiles=False)
