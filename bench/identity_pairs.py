"""Textbook identities whose sides differ in the structure of their arithmetic. Each is written for any even width."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add, or_
from typing import NamedTuple

from .identity_words import Side, Word


class Identity(NamedTuple):
    family: str
    name: str
    arguments: int
    before: Side
    after: Side


def halves(x: Word, signed: bool = False) -> tuple[Word, Word]:
    half = x.width // 2
    return x & (1 << half) - 1, x.sar(half) if signed else x >> half


def joined(*limbs: Word) -> Word:
    """The least significant comes first."""
    return reduce(or_, (limb.to(limb.width * len(limbs)) << limb.width * at for at, limb in enumerate(limbs)))


def split(x: Word, count: int = 2) -> list[Word]:
    return [(x >> x.width // count * at).to(x.width // count) for at in range(count)]


def full_product(a: Word, b: Word, signed: bool = False) -> Word:
    return a.to(2 * a.width, signed) * b.to(2 * a.width, signed)


def high_from_halves(a: Word, b: Word, signed: bool = False) -> Word:
    (a0, a1), (b0, b1) = halves(a, signed), halves(b, signed)
    w1, w2 = halves(a1 * b0 + (a0 * b0 >> a.width // 2), signed)
    return a1 * b1 + w2 + halves(a0 * b1 + w1, signed)[1]


def high_by_columns(a: Word, b: Word) -> Word:
    (a0, a1), (b0, b1) = halves(a), halves(b)
    (p0, p1), (q0, q1) = halves(a0 * b1), halves(a1 * b0)
    return a1 * b1 + p1 + q1 + halves(halves(a0 * b0)[1] + p0 + q0)[1]


def high_by_carries(a: Word, b: Word) -> Word:
    (a0, a1), (b0, b1), half = halves(a), halves(b), a.width // 2
    middle = a0 * b1 + a1 * b0
    low = a0 * b0 + (middle << half)
    carries = (middle.compare("ult", a0 * b1).to(a.width) << half) + low.compare("ult", a0 * b0).to(a.width)
    return a1 * b1 + (middle >> half) + carries


def shift_and_add(a: Word, b: Word) -> Word:
    total = a.like(0)
    for at in range(a.width):
        total = (b & 1 << at).compare("ne", 0).select(total + (a << at), total)
    return total


def shift_right_and_add(a: Word, b: Word) -> Word:
    """The upper half, as a serial multiplier leaves it."""
    total = a.like(0).to(a.width + 1)
    for at in range(a.width):
        total = total + b.bit(at).select(a, 0).to(a.width + 1) >> 1
    return total.to(a.width)


def booth_radix_2(a: Word, b: Word) -> Word:
    total = a.like(0)
    for at in range(a.width):
        pair = (b << 1 >> at if at == 0 else b >> at - 1) & 3
        total = pair.compare("eq", 1).select(total + (a << at), pair.compare("eq", 2).select(total - (a << at), total))
    return total


def booth_radix_4(a: Word, b: Word) -> Word:
    wide, rows = a.to(2 * a.width, True), []
    for at in range(0, a.width, 2):
        digit, row = (b << 1 if at == 0 else b >> at - 1) & 7, wide.like(0)
        for codes, multiple in (((1, 2), wide), ((3,), wide << 1), ((4,), -(wide << 1)), ((5, 6), -wide)):
            row = reduce(or_, (digit.compare("eq", code) for code in codes)).select(multiple, row)
        rows.append(row << at)
    return reduce(add, rows)


def karatsuba(a: Word, b: Word) -> Word:
    (a0, a1), (b0, b1) = ([part.to(2 * a.width) for part in split(x)] for x in (a, b))
    low, high = a0 * b0, a1 * b1
    return (high << a.width) + ((a0 + a1) * (b0 + b1) - low - high << a.width // 2) + low


def full_adder(x: Word, y: Word, z: Word) -> tuple[Word, Word]:
    return x ^ y ^ z, x & y | x & z | y & z


def compressed(rows: list[Word]) -> Word:
    while len(rows) > 2:
        total, carry = full_adder(*rows[:3])
        rows = [*rows[3:], total, carry << 1]
    return rows[0] + rows[1]


def carry_save(a: Word, b: Word) -> Word:
    return compressed([a << at & -(b >> at & 1) for at in range(a.width)])


def booth_carry_save(a: Word, b: Word) -> Word:
    rows, negations = [], a.like(0)
    for at in range(0, a.width, 2):
        low, middle, sign = (b.bit(bit) if bit >= 0 else b.like(0).to(1) for bit in (at - 1, at, at + 1))
        once = low ^ middle
        twice = ~once & (sign ^ middle)
        rows.append((once.select(a, 0) | twice.select(a << 1, 0)) ^ sign.to(a.width, True))
        rows[-1] <<= at
        negations |= sign.to(a.width) << at
    return compressed([*rows, negations])


def gate_level(a: Word, b: Word) -> Word:
    """Columns of full adders, on single bits."""
    xs, ys = ([x.bit(at) for at in range(a.width)] for x in (a, b))
    product, carries = a.like(0), list[Word]()
    for at in range(a.width):
        column, carries = [xs[i] & ys[at - i] for i in range(at + 1)] + carries, []
        while len(column) > 1:
            x, y, *rest = column
            odd, both = x ^ y, x & y
            column = [*rest[1:], odd ^ rest[0]] if rest else [odd]
            carries.append(both | odd & rest[0] if rest else both)
        product |= column[0].to(a.width) << at
    return product


def unsigned_reciprocal(divisor: int, x: Word) -> Word:
    """With the add fix-up where no multiplier of a word's width is exact."""
    log = (divisor - 1).bit_length()
    for shift in range(log):
        multiplier = -(-(1 << x.width + shift) // divisor)
        if multiplier * divisor - (1 << x.width + shift) <= 1 << shift:
            return x.high(multiplier) >> shift
    high = x.high(-(-(1 << x.width + log) // divisor))
    return (x - high >> 1) + high >> log - 1


def signed_reciprocal(divisor: int, x: Word) -> Word:
    shift = (abs(divisor) - 1).bit_length() - 1
    multiplier = (1 << x.width + shift) // abs(divisor) + 1
    rounded = (x.high(multiplier, True) + x).sar(shift)
    return rounded + (rounded >> x.width - 1) if divisor > 0 else x.sar(x.width - 1) - rounded


def repeated(x: Word, field: int) -> int:
    """`field` ones, then as many zeros, and so on."""
    return ((1 << x.width) - 1) // ((1 << field) + 1)


def count_serially(x: Word) -> Word:
    return reduce(add, (x >> at & 1 for at in range(x.width)))


def count_in_fields(x: Word) -> Word:
    for level in range(x.width.bit_length() - 1):
        x = (x & repeated(x, 1 << level)) + (x >> (1 << level) & repeated(x, 1 << level))
    return x


def count_by_product(x: Word) -> Word:
    x -= x >> 1 & repeated(x, 1)
    x = (x & repeated(x, 2)) + (x >> 2 & repeated(x, 2))
    return (x + (x >> 4) & repeated(x, 4)) * (((1 << x.width) - 1) // 255) >> x.width - 8


def add_limbs(*limbs: Word) -> list[Word]:
    carry, sums = limbs[0].like(0), []
    for a, b in zip(limbs[:4], limbs[4:], strict=True):
        sums.append(a + b + carry)
        carry = ((a + b).compare("ult", a) | sums[-1].compare("ult", carry)).to(a.width)
    return sums


def compare_limbs(a0: Word, a1: Word, b0: Word, b1: Word) -> Word:
    return a1.compare("slt", b1) | a1.compare("eq", b1) & a0.compare("ult", b0)


def shift_wide(low: Word, high: Word, by: Word) -> list[Word]:
    return split(joined(low, high) << (by & 2 * by.width - 1).to(2 * by.width))


def shift_limbs(low: Word, high: Word, by: Word) -> list[Word]:
    near, far = by & by.width - 1, (by & by.width).compare("ne", 0)
    upper = high << near | low >> 1 >> (near ^ by.width - 1)
    return [far.select(low.like(0), low << near), far.select(low << near, upper)]


def in_kernel(high: Callable[[Word, Word], Word], a: Word, b: Word, c: Word) -> Word:
    return (high(a + c, b.op("maxsi", c)) ^ c).op("minui", a * c) * b


def nested_wide(a: Word, b: Word, c: Word) -> Word:
    return (a.to(2 * a.width) // full_product(b, c)).to(a.width)


def by_constant(name: str, operator: str, divisor: int, after: Side) -> Identity:
    return Identity("reciprocal", name, 1, lambda x: x.op(operator, divisor), after)


def signed_high(a: Word, b: Word) -> Word:
    return a.high(b, True)


def signed_from_unsigned(a: Word, b: Word) -> Word:
    return a.high(b) - (a.sar(a.width - 1) & b) - (b.sar(a.width - 1) & a)


def unsigned_from_signed(a: Word, b: Word) -> Word:
    return a.high(b, True) + a.compare("slt", 0).select(b, 0) + b.compare("slt", 0).select(a, 0)


IDENTITIES = [
    Identity("high product", "high-from-halves", 2, Word.high, high_from_halves),
    Identity("high product", "high-by-columns", 2, Word.high, high_by_columns),
    Identity("high product", "high-by-carries", 2, Word.high, high_by_carries),
    Identity("high product", "signed-high-from-halves", 2, signed_high, partial(high_from_halves, signed=True)),
    Identity("high product", "signed-from-unsigned", 2, signed_high, signed_from_unsigned),
    Identity("high product", "unsigned-from-signed", 2, Word.high, unsigned_from_signed),
    Identity("high product", "in-a-kernel", 3, partial(in_kernel, Word.high), partial(in_kernel, high_from_halves)),
    Identity("multiplier", "shift-and-add", 2, Word.__mul__, shift_and_add),
    Identity("multiplier", "shift-right-and-add", 2, Word.high, shift_right_and_add),
    Identity("multiplier", "booth-radix-2", 2, Word.__mul__, booth_radix_2),
    Identity("multiplier", "booth-radix-4", 2, partial(full_product, signed=True), booth_radix_4),
    Identity("multiplier", "karatsuba", 2, full_product, karatsuba),
    Identity("multiplier", "carry-save", 2, Word.__mul__, carry_save),
    Identity("multiplier", "booth-carry-save", 2, Word.__mul__, booth_carry_save),
    Identity("multiplier", "gate-level", 2, Word.__mul__, gate_level),
    Identity("mixed", "product-of-masks", 2, Word.__mul__, lambda a, b: (a & b) * (a | b) + (a & ~b) * (~a & b)),
    Identity("mixed", "masked-factor", 3, lambda a, b, c: (a ^ b) * c, lambda a, b, c: (a | b) * c - (a & b) * c),
    Identity("mixed", "three-to-two", 4, lambda a, b, c, d: (a + b + c) * d, lambda *x: compressed([*x[:3]]) * x[3]),
    Identity("remainder", "remainder", 2, Word.__mod__, lambda a, b: a - a // b * b),
    Identity("remainder", "signed-remainder", 2, lambda a, b: a.op("remsi", b), lambda a, b: a - a.op("divsi", b) * b),
    *(by_constant(f"divide-by-{d}", "divui", d, partial(unsigned_reciprocal, d)) for d in (7, 10, 641)),
    *(by_constant(f"signed-by-{d}", "divsi", d, partial(signed_reciprocal, d)) for d in (7, -100)),
    by_constant("remainder-by-19", "remui", 19, lambda x: x - unsigned_reciprocal(19, x) * 19),
    Identity("nested division", "nested-constants", 1, lambda x: x // 105, lambda x: x // 7 // 15),
    Identity("nested division", "nested-variables", 3, lambda a, b, c: a // b // c, nested_wide),
    Identity("nested division", "swapped-divisors", 3, lambda a, b, c: a // b // c, lambda a, b, c: a // c // b),
    Identity("bit count", "count-in-fields", 1, count_serially, count_in_fields),
    Identity("bit count", "count-by-product", 1, count_serially, count_by_product),
    Identity("multi-word", "add-four-limbs", 8, lambda *x: split(joined(*x[:4]) + joined(*x[4:]), 4), add_limbs),
    Identity("multi-word", "compare-limbs", 4, lambda *x: joined(*x[:2]).compare("slt", joined(*x[2:])), compare_limbs),
    Identity("multi-word", "shift-limbs", 3, shift_wide, shift_limbs),
]
