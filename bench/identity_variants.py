"""More identities of the same families, in the spellings of other hardware and other libraries."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add

from .identity_pairs import (
    Identity,
    by_constant,
    count_serially,
    full_adder,
    full_product,
    halves,
    joined,
    repeated,
    signed_high,
    signed_reciprocal,
    split,
    unsigned_reciprocal,
)
from .identity_words import Word

Adder = Callable[[Word, Word], Word]


def negative(x: Word) -> Word:
    return x.compare("slt", 0)


def magnitude(x: Word) -> Word:
    return negative(x).select(-x, x)


def high_by_magnitudes(a: Word, b: Word) -> Word:
    low, high = magnitude(a) * magnitude(b), magnitude(a).high(magnitude(b))
    return negative(a ^ b).select(~high + low.compare("eq", 0).to(a.width), high)


def product_of_quarters(a: Word, b: Word) -> Word:
    xs, ys = ([limb.to(2 * a.width) for limb in split(x, 4)] for x in (a, b))
    return reduce(add, (x * y << a.width // 4 * (i + j) for i, x in enumerate(xs) for j, y in enumerate(ys)))


def high_by_rows(a: Word, b: Word) -> Word:
    """Knuth's algorithm M, on four digits."""
    xs, ys, digits = split(a, 4), split(b, 4), split(a.like(0), 4)
    for y in ys:
        carry = y.like(0)
        for at, x in enumerate(xs):
            digits[at], carry = split(full_product(x, y) + digits[at].to(2 * x.width) + carry.to(2 * x.width))
        digits = [*digits[1:], carry]
    return joined(*digits)


def subtractive_karatsuba(a: Word, b: Word) -> Word:
    (a0, a1), (b0, b1), wide = split(a), split(b), 2 * a.width
    low, high = full_product(a0, b0).to(wide), full_product(a1, b1).to(wide)
    falls, rises = a0.compare("ult", a1), b1.compare("ult", b0)
    cross = full_product(falls.select(a1 - a0, a0 - a1), rises.select(b0 - b1, b1 - b0)).to(wide)
    return (high << a.width) + (low + high + (falls ^ rises).select(-cross, cross) << a.width // 2) + low


def quarter_squares(a: Word, b: Word) -> Word:
    x, y = a.to(2 * a.width + 2), b.to(2 * a.width + 2)
    return (((x + y) * (x + y) >> 2) - ((x - y) * (x - y) >> 2)).to(2 * a.width)


def baugh_wooley(a: Word, b: Word) -> Word:
    top, wide = a.width - 1, 2 * a.width
    rows = [((a & (b << top - at).sar(top)) ^ (1 << top) - (at == top)).to(wide) << at for at in range(a.width)]
    return reduce(add, rows) + ((1 << a.width) + (1 << wide - 1))


def booth_by_digits(a: Word, b: Word) -> Word:
    """Of radix 8, with each digit as a number."""
    bits, total = b.to(a.width + 4, True) << 1, a.like(0)
    for at in range(0, a.width, 3):
        window = (bits >> at).to(4).to(a.width, True)
        total += a * (window.sar(1) + (window & 1)) << at
    return total


def booth_with_negations(a: Word, b: Word) -> Word:
    """Of radix 4, with a row complemented and 1 added, and the whole product."""
    wide, total = a.to(2 * a.width, True), a.like(0).to(2 * a.width)
    for at in range(0, a.width, 2):
        low, middle, sign = (b.bit(bit) if bit >= 0 else b.like(0).to(1) for bit in (at - 1, at, at + 1))
        row = (low ^ middle).select(wide, (sign & ~middle & ~low | ~sign & middle & low).select(wide << 1, 0))
        total += (row ^ sign.to(wide.width, True)) + sign.to(wide.width) << at
    return total


def carry_select(x: Word, y: Word) -> Word:
    carry, sums = x.like(0).to(1), []
    for a, b in zip(split(x, 4), split(y, 4), strict=True):
        plain = a.to(a.width + 1) + b.to(a.width + 1)
        chosen = carry.select(plain + 1, plain)
        carry = chosen.bit(a.width)
        sums.append(chosen.to(a.width))
    return joined(*sums)


def carry_select_gates(x: Word, y: Word) -> Word:
    carry, total = x.like(0).to(1), x.like(0)
    for low in range(0, x.width, 4):
        clear, given = carry.like(0), carry.like(1)
        for at in range(low, low + 4):
            (without, clear), (with_carry, given) = (full_adder(x.bit(at), y.bit(at), own) for own in (clear, given))
            total |= carry.select(with_carry, without).to(x.width) << at
        carry = carry.select(given, clear)
    return total


def kogge_stone(x: Word, y: Word) -> Word:
    generates, propagates = x & y, x | y
    for level in range(x.width.bit_length() - 1):
        generates |= propagates & generates << (1 << level)
        propagates &= propagates << (1 << level)
    return x ^ y ^ generates << 1


def four_to_two(last: Adder, a: Word, b: Word) -> Word:
    """With compressors of multiplexers."""
    rows = [b.bit(at).select(a << at, 0) for at in range(a.width)]
    while len(rows) > 2:
        w, x, y, z, *rest = rows
        odd, passed = w ^ x ^ (y ^ z), ((w ^ x) & y | ~(w ^ x) & w) << 1
        rows = [*rest, odd ^ passed, (odd & passed | ~odd & z) << 1]
    return last(*rows)


def with_increment(x: Word) -> Word:
    """By 7, with the multiplier rounded down."""
    wide = 2 * x.width + 3
    shift = next(shift for shift in range(x.width, wide) if (1 << shift) % 7 <= 1 << shift - x.width)
    return ((x.to(wide) + 1) * ((1 << shift) // 7) >> shift).to(x.width)


def remainder_directly(x: Word) -> Word:
    """By 97, from the fraction alone."""
    return (x.to(2 * x.width) * ((1 << 2 * x.width) // 97 + 1)).high(97).to(x.width)


def signed_by_power(x: Word) -> Word:
    return (x + (x.sar(x.width - 1) >> x.width - 4)).sar(4)


def reciprocal_in_halves(x: Word) -> Word:
    multiplier = (1 << x.width + 3) // 10 + 1
    (x0, x1), (m1, m0) = halves(x), divmod(multiplier, 1 << x.width // 2)
    low, high = halves(x1 * m0 + halves(x0 * m0)[1])
    return x1 * m1 + high + halves(x0 * m1 + low)[1] >> 3


def signed(a: Word, b: Word | int) -> Word:
    return a.op("divsi", b)


def nested_signed_wide(a: Word, b: Word, c: Word) -> Word:
    return signed(a.to(2 * a.width, True), full_product(b, c, True)).to(a.width)


def rounded_up(a: Word, b: Word) -> Word:
    return a // b + (a % b).compare("ne", 0).to(a.width)


def rounded_down(a: Word, b: Word) -> Word:
    rest = a.op("remsi", b)
    return signed(a, b) - (rest.compare("ne", 0) & negative(rest ^ b)).to(a.width)


def count_by_remainder(x: Word) -> Word:
    x -= x >> 1 & repeated(x, 1)
    x = (x & repeated(x, 2)) + (x >> 2 & repeated(x, 2))
    return (x + (x >> 4) & repeated(x, 4)) % 255


def count_by_shifts(x: Word) -> Word:
    shifted = x
    for _ in range(3):
        shifted = shifted >> 1 & ((1 << x.width) - 1) // 15 * 7
        x -= shifted
    x = x + (x >> 4) & repeated(x, 4)
    for level in range(3, x.width.bit_length() - 1):
        x += x >> (1 << level)
    return x & 127


def count_three(a: Word, b: Word, c: Word) -> Word:
    ones, twos = full_adder(a, b, c)
    return count_by_remainder(ones) + (count_by_shifts(twos) << 1)


def subtract_limbs(*limbs: Word) -> list[Word]:
    """With each borrow from the top bits."""
    borrow, differences = limbs[0].like(0), []
    for a, b in zip(limbs[:4], limbs[4:], strict=True):
        differences.append(a - b - borrow)
        borrow = (~a & b | ~(a ^ b) & differences[-1]) >> a.width - 1
    return differences


def multiply_limbs(a0: Word, a1: Word, b0: Word, b1: Word) -> list[Word]:
    return [a0 * b0, a0.high(b0) + a0 * b1 + a1 * b0]


def compare_by_borrows(*limbs: Word) -> Word:
    borrow = limbs[0].like(0).to(1)
    for a, b in zip(limbs[:4], limbs[4:], strict=True):
        borrow = a.compare("ult", b) | (a - b).compare("ult", borrow.to(a.width))
    return borrow


def shift_right_wide(low: Word, high: Word, by: Word) -> list[Word]:
    return split(joined(low, high).sar((by & 2 * by.width - 1).to(2 * by.width)))


def shift_right_limbs(low: Word, high: Word, by: Word) -> list[Word]:
    by &= 2 * by.width - 1
    near = by.compare("eq", 0).select(low, low >> by | high << by.like(by.width) - by)
    is_near = by.compare("ult", by.width)
    return [is_near.select(near, high.sar(by - by.width)), high.sar(is_near.select(by, by.width - 1))]


def checked_product(a: Word, b: Word) -> list[Word]:
    """The product, and whether it overflows."""
    (a0, a1), (b0, b1) = halves(a), halves(b)
    middle = halves(a1 * b0 + a0 * b1 + halves(a0 * b0)[1])[1]
    return [a * b, a1.compare("ne", 0) & b1.compare("ne", 0) | middle.compare("ne", 0)]


signed_product = partial(full_product, signed=True)

VARIANTS = [
    Identity("high product", "high-by-magnitudes", 2, signed_high, high_by_magnitudes),
    Identity("high product", "high-by-rows", 2, Word.high, high_by_rows),
    Identity(
        "high product", "overflow-from-halves", 2, lambda a, b: [a * b, a.high(b).compare("ne", 0)], checked_product
    ),
    Identity("multiplier", "quarters", 2, full_product, product_of_quarters),
    Identity("multiplier", "subtractive-karatsuba", 2, full_product, subtractive_karatsuba),
    Identity("multiplier", "quarter-squares", 2, full_product, quarter_squares),
    Identity("multiplier", "baugh-wooley", 2, signed_product, baugh_wooley),
    Identity("multiplier", "booth-radix-8", 2, Word.__mul__, booth_by_digits),
    Identity("multiplier", "booth-with-negations", 2, signed_product, booth_with_negations),
    Identity("multiplier", "four-to-two", 2, Word.__mul__, partial(four_to_two, kogge_stone)),
    Identity("multiplier", "carry-select", 2, Word.__mul__, partial(four_to_two, carry_select)),
    Identity("multiplier", "carry-select-gates", 2, Word.__mul__, partial(four_to_two, carry_select_gates)),
    Identity(
        "mixed",
        "sums-of-masks",
        2,
        lambda a, b: (a + b) * (a + b + 1),
        lambda a, b: ((a ^ b) + (a & b) * 2) * ((a | b) + (a & b) + 1),
    ),
    Identity(
        "mixed",
        "mean-times",
        3,
        lambda a, b, c: (a.to(a.width + 1) + b.to(a.width + 1) >> 1).to(a.width) * c,
        lambda a, b, c: (a & b) * c + ((a ^ b) >> 1) * c,
    ),
    Identity("remainder", "rounded-up", 2, lambda a, b: a.op("ceildivui", b), rounded_up),
    Identity("remainder", "rounded-down", 2, lambda a, b: a.op("floordivsi", b), rounded_down),
    Identity("remainder", "exact-multiple", 2, Word.__floordiv__, lambda a, b: (a - a % b) // b),
    by_constant("divide-by-56", "divui", 56, lambda x: unsigned_reciprocal(7, x >> 3)),
    by_constant("divide-with-increment", "divui", 7, with_increment),
    by_constant("divide-in-halves", "divui", 10, reciprocal_in_halves),
    by_constant("remainder-directly", "remui", 97, remainder_directly),
    by_constant("signed-by-16", "divsi", 16, signed_by_power),
    by_constant("signed-remainder-by-1000", "remsi", 1000, lambda x: x - signed_reciprocal(1000, x) * 1000),
    Identity("nested division", "signed-constants", 1, lambda x: signed(x, -105), lambda x: signed(signed(x, 7), -15)),
    Identity("nested division", "signed-variables", 3, lambda a, b, c: signed(signed(a, b), c), nested_signed_wide),
    Identity(
        "nested division",
        "signed-swapped",
        2,
        lambda a, b: signed(signed(a, b), 10),
        lambda a, b: signed(signed(a, 10), b),
    ),
    Identity(
        "nested division",
        "signed-minutes",
        1,
        lambda x: signed(x, 60).op("remsi", 60),
        lambda x: signed(x.op("remsi", 3600), 60),
    ),
    Identity("bit count", "count-by-remainder", 1, count_serially, count_by_remainder),
    Identity("bit count", "count-by-shifts", 1, count_serially, count_by_shifts),
    Identity("bit count", "count-three", 3, lambda *x: reduce(add, map(count_serially, x)), count_three),
    Identity(
        "multi-word", "subtract-four-limbs", 8, lambda *x: split(joined(*x[:4]) - joined(*x[4:]), 4), subtract_limbs
    ),
    Identity("multi-word", "multiply-limbs", 4, lambda *x: split(joined(*x[:2]) * joined(*x[2:])), multiply_limbs),
    Identity(
        "multi-word",
        "compare-by-borrows",
        8,
        lambda *x: joined(*x[:4]).compare("ult", joined(*x[4:])),
        compare_by_borrows,
    ),
    Identity("multi-word", "shift-right-limbs", 3, shift_right_wide, shift_right_limbs),
]
