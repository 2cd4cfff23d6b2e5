"""Each elementwise op of `arith`, `index`, `math` and `llvm`, with each of its flags and predicates.

A run cannot show poison, so whether operands break a flag is worked out here, on Python's unbounded integers.
"""

import math
import operator
import struct
from collections.abc import Callable, Iterator
from functools import partial

from .programs_builder import BOOL, INDEX, Type, Value, listed, types_of
from .programs_case import FLOATS, WIDTHS, Case, Variant, signed

WRAPS, EXACT = ("", "nsw", "nuw", "nsw, nuw"), ("", "exact")
# By its name in `arith`: the names in `index` and in `llvm`, and the flags.
BINARY = {
    "addi": ("add", "add", WRAPS),
    "subi": ("sub", "sub", WRAPS),
    "muli": ("mul", "mul", WRAPS),
    "shli": ("shl", "shl", WRAPS),
    "shrsi": ("shrs", "ashr", EXACT),
    "shrui": ("shru", "lshr", EXACT),
    "divsi": ("divs", "sdiv", EXACT),
    "divui": ("divu", "udiv", EXACT),
    "remsi": ("rems", "srem", ("",)),
    "remui": ("remu", "urem", ("",)),
    "ceildivsi": ("ceildivs", "", ("",)),
    "ceildivui": ("ceildivu", "", ("",)),
    "floordivsi": ("floordivs", "", ("",)),
    "andi": ("and", "and", ("",)),
    "ori": ("or", "or", ("",)),
    "xori": ("xor", "xor", ("",)),
    "maxsi": ("maxs", "intr.smax", ("",)),
    "maxui": ("maxu", "intr.umax", ("",)),
    "minsi": ("mins", "intr.smin", ("",)),
    "minui": ("minu", "intr.umin", ("",)),
}
UNBOUNDED = {"addi": operator.add, "subi": operator.sub, "muli": operator.mul, "shli": operator.lshift}
INTEGER_PREDICATES = "eq ne slt sle sgt sge ult ule ugt uge"
FLOAT_PREDICATES = "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true"
FAST_MATH = "nnan ninf nsz arcp contract afn reassoc fast"
# By the number of operands. Every machine gives the same bits for these.
EXACT_FLOATS = {
    1: "arith.negf llvm.fneg math.absf math.ceil math.floor math.round math.roundeven math.trunc math.sqrt "
    "llvm.intr.fabs llvm.intr.ceil llvm.intr.floor llvm.intr.round llvm.intr.roundeven llvm.intr.trunc llvm.intr.sqrt",
    2: "arith.addf arith.subf arith.mulf arith.divf arith.remf arith.maximumf arith.minimumf arith.maxnumf "
    "arith.minnumf math.copysign llvm.fadd llvm.fsub llvm.fmul llvm.fdiv llvm.frem llvm.intr.maximum "
    "llvm.intr.minimum llvm.intr.maxnum llvm.intr.minnum llvm.intr.copysign",
    3: "math.fma llvm.intr.fma",
}
SHARED_FUNCTIONS = "exp exp2 log log2 log10 sin cos tan asin acos atan sinh cosh tanh"
APPROXIMATE_FLOATS = {
    1: " ".join(f"math.{name} llvm.intr.{name}" for name in SHARED_FUNCTIONS.split())
    + " math.expm1 math.log1p math.cbrt math.rsqrt math.erf math.erfc math.asinh math.acosh math.atanh",
    2: "math.powf math.atan2 llvm.intr.pow llvm.intr.atan2",
}
Fault = Callable[..., str]


def binary_fault(name: str, flags: str, width: int, a: int, b: int) -> str:
    readings = {"nuw": (a, b), "nsw": (signed(a, width), b if name == "shli" else signed(b, width))}
    if "div" in name or "rem" in name:
        left, right = readings["nsw" if name.endswith("si") else "nuw"]
        if right == 0 or (left, right) == (-(1 << width - 1), -1):
            return "undefined"
        return "poison" * (flags == "exact" and left % right != 0)
    if name.startswith("sh") and (b >= width or (flags == "exact" and a % (1 << b) != 0)):
        return "poison"
    for flag, low in (("nuw", 0), ("nsw", -(1 << width - 1))):
        if flag in flags and not low <= UNBOUNDED[name](*readings[flag]) < low + (1 << width):
            return "poison"
    return "poison" * (flags == "disjoint" and a & b != 0)


def operands(c: Case, type: Type, count: int, fault: Fault, is_broken: bool) -> list[Value]:
    """`fault` judges the bits of one lane. If `is_broken`, it objects to one lane, and else to none."""

    def draw() -> list[int]:
        bits = [c.pattern(type) for _ in range(count)]
        if count == 2 and not type.is_float and c.chance(0.4):
            bits[1] = c.rng.randint(0, type.width + 1)
            bits[0] -= bits[0] % c.rng.choice([1, bits[1] or 1, 1 << bits[1]])
        return [each % (1 << type.width) for each in bits]

    def lane(is_faulty: bool) -> list[int]:
        drawn = (draw() for _ in range(200))
        bits = next((bits for bits in drawn if bool(fault(*bits)) == is_faulty), None) or draw()
        c.fault = max(c.fault, fault(*bits))
        return bits

    chosen = c.rng.randrange(type.lanes or 1)
    lanes = [lane(is_broken and position == chosen) for position in range(type.lanes or 1)]
    return [c.argument(type, *column) for column in zip(*lanes, strict=True)]


def type_for(c: Case, op: str, elements: tuple[str, ...]) -> Type:
    if op.startswith("index."):
        return INDEX
    return c.scalar_or_vector(elements, most_rank=2 if op.startswith("arith.") else 1)


def integer_type(c: Case, op: str) -> Type:
    if op == "arith.floordivsi":
        # LLVM 22.1.8 expands a wider one with 2^64 - 1 in place of -1.
        return type_for(c, op, (*WIDTHS[:-2], "index"))
    return type_for(c, op, (*WIDTHS, "index") if op.startswith("arith.") else WIDTHS)


def applied(op: str, values: list[Value], flags: str = "") -> str:
    """An op whose operands and result have one type."""
    type, clause = values[0].type, f"overflow<{flags}>" if flags.startswith("n") else flags
    if op.startswith("llvm.intr."):
        return f"{op}({listed(values)}) : ({types_of(values)}) -> {type}"
    if op.startswith("llvm.") and clause == flags:
        return f"{op} {flags} {listed(values)} : {type}"
    return f"{op} {listed(values)}" if op.startswith("index.") else f"{op} {listed(values)} {clause} : {type}"


def binary(op: str, name: str, flags: str, is_broken: bool, c: Case) -> None:
    type = integer_type(c, op)
    values = operands(c, type, 2, partial(binary_fault, name, flags, type.width), is_broken)
    c.give(c.emit(type, applied(op, values, flags)))
    if op == "index.ceildivs" and c.arguments[0][1] == [1 << 63]:
        # LLVM 22.1.8 lowers it to a negation of the dividend, which is wrong for the least one.
        c.stand_ins.append((applied(op, values), applied("arith.ceildivsi", values)))


def extended(op: str, c: Case) -> None:
    type = c.scalar_or_vector(WIDTHS, most_rank=1)
    second, tail = (type.of("i1"), f", {type.of('i1')}") if "add" in op else (type, "")
    c.give(*c.emit_many([type, second], f"{op} {c.argument(type)}, {c.argument(type)} : {type}{tail}"))


def comparison(op: str, predicate: str, c: Case) -> None:
    type = type_for(c, op, FLOATS) if "f" in op else integer_type(c, op)
    a, b = c.argument(type), c.argument(type)
    for left, right in ((a, b), (b, a), (a, a)):
        if op == "index.cmp":
            text = f"{op} {predicate}({left}, {right})"
        elif op.startswith("llvm."):
            text = f'{op} "{"_" * (predicate in ("true", "false"))}{predicate}" {left}, {right} : {type}'
        else:
            text = f"{op} {predicate}, {left}, {right} : {type}"
        c.give(c.emit(type.of("i1"), text))


def selection(op: str, c: Case) -> None:
    type = type_for(c, op, WIDTHS + FLOATS)
    condition = c.argument(c.rng.choice([BOOL, type.of("i1")]))
    c.give(c.emit(type, f"{op} {condition}, {c.argument(type)}, {c.argument(type)} : {condition.type}, {type}"))


def counting(op: str, flag: str, is_broken: bool, c: Case) -> None:
    """`flag` is an attribute with its value."""
    type = type_for(c, op, WIDTHS)
    banned = 1 << type.width - 1 if "abs" in op else 0
    [value] = operands(c, type, 1, lambda bits: "poison" * (flag.endswith("true") and bits == banned), is_broken)
    c.give(c.emit(type, f'"{op}"({value}) {flag and f"<{{{flag}}}>"} : ({type}) -> {type}'))


def decode(type: Type, bits: int) -> float:
    code, size = {"f16": ("e", 2), "f64": ("d", 8)}.get(type.element, ("f", 4))
    return float(struct.unpack(f">{code}", (bits << 8 * size - type.width).to_bytes(size))[0])


def cast_fault(op: str, flags: str, source: Type, target: Type, bits: int) -> str:
    half = 1 << target.width - 1
    if "fpto" in op:
        number, low = decode(source, bits), -half if op.endswith("si") else 0
        return "poison" * (not math.isfinite(number) or not low <= math.trunc(number) < low + 2 * half)
    broken = {
        "nneg": signed(bits, source.width) < 0,
        "nuw": bits >= 2 * half,
        "nsw": not -half <= signed(bits, source.width) < half,
        # The payload of a NaN is open.
        "bits": source.is_float and math.isnan(decode(source, bits)),
    }
    return "poison" * any(is_broken for flag, is_broken in broken.items() if flag in flags)


def cast_elements(c: Case, op: str) -> list[str]:
    """Of the operand and of the result."""
    integer, real = c.rng.choice(WIDTHS[:-2]), c.rng.choice(FLOATS)
    if "index" in op:
        return c.rng.sample([c.rng.choice(WIDTHS), "index"], 2)
    if "bitcast" in op:
        return c.rng.sample([real, f"i{Type(real).width}"], 2)
    if "tofp" in op or "fpto" in op:
        return [integer, real] if "tofp" in op else [real, integer]
    narrow_and_wide = sorted(c.rng.sample(WIDTHS, 2), key=WIDTHS.index)
    if op.endswith("f") or ".fp" in op:
        narrow_and_wide = sorted(c.rng.sample([c.rng.choice(FLOATS[:2]), *FLOATS[2:]], 2), key=FLOATS.index)
    return narrow_and_wide[::-1] if "trunc" in op else narrow_and_wide


def cast(op: str, flags: str, is_broken: bool, c: Case) -> None:
    element, result = cast_elements(c, op)
    source = Type(element) if op.startswith("index.") else type_for(c, op, (element,))
    fault = partial(cast_fault, op, "bits" if "bitcast" in op else flags, source, source.of(result))
    [value] = operands(c, source, 1, fault, is_broken)
    clause = f"overflow<{flags}>" if flags in WRAPS[1:] else flags
    head = f"{op} nneg {value}" if flags == "nneg" else f"{op} {value} {clause}"
    c.give(c.emit(source.of(result), f"{head} : {source} to {source.of(result)}"))


def real(op: str, count: int, is_exact: bool, c: Case) -> None:
    # The C library has no narrower functions, and a narrower fma is rounded twice where the machine has none.
    type = type_for(c, op, FLOATS if is_exact and count < 3 else FLOATS[2:])

    def is_open(*bits: int) -> str:
        numbers = [decode(type, each) for each in bits]
        if op in ("math.expm1", "math.log1p"):
            # They are lowered to exp and log, which lose the digits of a small operand.
            return "open" * (abs(numbers[0]) < 0.5)
        return "open" * (("num" in op and not any(numbers)) or ("copysign" in op and math.isnan(numbers[1])))

    c.has_room = not is_exact
    c.give(c.emit(type, applied(op, operands(c, type, count, is_open, is_broken=False))))


def fast_math(op: str, flag: str, c: Case) -> None:
    """On operands that keep every promise."""
    type, c.has_room = Type("f32"), True
    a, b = (c.argument(type, type.encode(c.rng.uniform(1, 99))) for _ in range(2))
    clause = f"fastmath<{flag}>" if op.startswith("arith.") else f"{{fastmathFlags = #llvm.fastmath<{flag}>}}"
    c.give(c.emit(type, f"{op} {a}, {b} {clause} : {type}"))


def classification(op: str, c: Case) -> None:
    type = type_for(c, op, FLOATS)
    value, result = c.argument(type), type.of("i1")
    c.give(c.emit(result, text := f"{op} {value} : {type}"))
    if op == "math.isinf":
        c.stand_ins.append((text, f'"llvm.intr.is.fpclass"({value}) <{{bit = 516 : i32}}> : ({type}) -> {result}'))


def constants(c: Case) -> None:
    type, flat = c.scalar_or_vector((*WIDTHS, *FLOATS, "index")), c.scalar_or_vector(WIDTHS + FLOATS, most_rank=1)
    c.give(c.random_constant(type), c.emit(INDEX, "index.sizeof"), c.emit(flat, f"llvm.mlir.zero : {flat}"))
    c.give(c.emit(flat, f"llvm.mlir.constant({flat.literal([c.pattern(flat)])}) : {flat}"))
    c.give(c.emit(Type("i32"), f"llvm.mlir.constant({Type('i8').literal([c.pattern(Type('i8'))])}) : i32"))
    c.give(c.emit(INDEX, f"index.constant {signed(c.pattern(INDEX), 64)}"))
    c.give(c.emit(BOOL, f"index.bool.constant {c.rng.choice(['true', 'false'])}"))
    c.give(c.emit(flat, f"llvm.freeze {c.argument(flat)} : {flat}"))
    c.give(c.cast("builtin.unrealized_conversion_cast", c.argument(INDEX), "i64"))


def poison(op: str, is_chosen: bool, c: Case) -> None:
    type = type_for(c, op, WIDTHS + FLOATS)
    c.fault = "poison" * is_chosen
    c.give(c.select(c.argument(BOOL, is_chosen), c.emit(type, f"{op} : {type}"), c.argument(type)))


def kept_and_broken(op: str, flags: str, can_break: bool, build: Callable[[bool, Case], None]) -> Iterator[Variant]:
    yield Variant(op, flags, partial(build, False))
    if can_break:
        yield Variant(op, f"{flags} broken", partial(build, True))


def integer_variants() -> Iterator[Variant]:
    for name, (in_index, in_llvm, all_flags) in BINARY.items():
        spellings = [(f"arith.{name}", flags) for flags in all_flags] + [(f"index.{in_index}", "")]
        spellings += [(f"llvm.{in_llvm}", flags) for flags in all_flags if in_llvm]
        for op, flags in spellings + [("llvm.or", "disjoint")] * (name == "ori"):
            can_break = bool(flags) or any(part in name for part in ("div", "rem", "sh"))
            yield from kept_and_broken(op, flags, can_break, partial(binary, op, name, flags))
    for op in ("arith.addui_extended", "arith.mulsi_extended", "arith.mului_extended"):
        yield Variant(op, "", partial(extended, op))
    for op in ("math.absi", "math.ctlz", "math.cttz", "math.ctpop", "llvm.intr.ctpop"):
        yield Variant(op, "", partial(counting, op, "", False))
    for name, attribute in (("abs", "is_int_min_poison"), ("ctlz", "is_zero_poison"), ("cttz", "is_zero_poison")):
        for op, flag in ((f"llvm.intr.{name}", f"{attribute} = {value}") for value in ("false", "true")):
            yield from kept_and_broken(op, flag, flag.endswith("true"), partial(counting, op, flag))


def cast_variants() -> Iterator[Variant]:
    plain = "arith.extsi arith.extui arith.index_cast arith.index_castui index.casts index.castu llvm.sext llvm.zext "
    plain += "arith.bitcast llvm.bitcast arith.extf arith.truncf llvm.fpext llvm.fptrunc "
    plain += " ".join(f"arith.{name} llvm.{name}" for name in ("sitofp", "uitofp", "fptosi", "fptoui"))
    spellings = [(op, "") for op in plain.split()] + [("llvm.zext", "nneg"), ("llvm.uitofp", "nneg")]
    for op, flags in spellings + [(op, flags) for op in ("arith.trunci", "llvm.trunc") for flags in WRAPS]:
        yield from kept_and_broken(op, flags, bool(flags) or "fpto" in op, partial(cast, op, flags))
    yield Variant("arith.truncf", "to_nearest_even", partial(cast, "arith.truncf", "to_nearest_even", False))


def scalar_variants() -> Iterator[Variant]:
    yield from integer_variants()
    yield from cast_variants()
    for op in ("arith.cmpi", "index.cmp", "llvm.icmp", "arith.cmpf", "llvm.fcmp"):
        for predicate in (FLOAT_PREDICATES if "f" in op else INTEGER_PREDICATES).split():
            yield Variant(op, predicate, partial(comparison, op, predicate))
    for table in (EXACT_FLOATS, APPROXIMATE_FLOATS):
        for count, ops in table.items():
            yield from (Variant(op, "", partial(real, op, count, table is EXACT_FLOATS)) for op in ops.split())
    yield from (Variant(op, "", partial(classification, op)) for op in ("math.isnan", "math.isinf", "math.isfinite"))
    yield from (Variant(op, "", partial(selection, op)) for op in ("arith.select", "llvm.select"))
    for flag in FAST_MATH.split():
        yield from (Variant(op, flag, partial(fast_math, op, flag)) for op in ("arith.mulf", "llvm.fadd"))
    yield Variant("arith.constant", "", constants)
    for op in ("ub.poison", "llvm.mlir.poison"):
        yield from kept_and_broken(op, "", True, partial(poison, op))
