"""Random elementwise ops of `arith`, `math` and `index`. A guard changes an operand only where it has to."""

from .programs_builder import BOOL, FLOAT_WIDTHS, INDEX, PROGRAM_FLOATS, Builder, Type, Value

TOTAL = ("addi", "subi", "muli", "andi", "ori", "xori", "maxsi", "maxui", "minsi", "minui")
DIVISIONS = ("divsi", "divui", "remsi", "remui", "ceildivsi", "ceildivui", "floordivsi")
SHIFTS = ("shli", "shrsi", "shrui")
PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
FLOAT_PREDICATES = ("false", "true", "ord", "uno", *(o + r for o in "ou" for r in ("eq", "ne", "lt", "le", "gt", "ge")))
FLOAT_BINARY = ("addf", "subf", "mulf", "divf", "remf", "maximumf", "minimumf", "maxnumf", "minnumf")
EXACT_MATH = ("absf", "sqrt", "floor", "ceil", "round", "roundeven", "trunc")
# Libraries differ in the last digit of these.
INEXACT_MATH = ("exp", "log", "sin", "tanh", "rsqrt")


def integer_op(b: Builder, name: str, x: Value, y: Value) -> Value:
    """In `arith`, or at times in `index`, whose names lack the last letter."""
    if x.type == INDEX and b.chance(0.5):
        return b.emit(INDEX, f"index.{name[:-1]} {x}, {y}")
    return b.op(f"arith.{name}", x, y)


def resized(b: Builder, value: Value, element: str, signed: bool) -> Value:
    if value.type.element == element:
        return value
    if "index" in (value.type.element, element):
        return b.cast("arith.index_cast" if signed else "arith.index_castui", value, element)
    if value.type.of(element).width < value.type.width:
        return b.cast("arith.trunci", value, element)
    return b.cast("arith.extsi" if signed else "arith.extui", value, element)


def zero_unless(b: Builder, condition: Value, value: Value) -> Value:
    return b.select(condition, value, b.constant(value.type, 0))


def shift_amount(b: Builder, like: Value) -> Value:
    if b.chance(0.5):
        return b.constant(like.type, b.rng.randrange(like.type.width))
    amount = b.pick(like.type)
    return b.op("arith.remui", amount, b.constant(like.type, like.type.width)) if b.is_guarded() else amount


def total(b: Builder) -> None:
    type = b.random_type(floats=False)
    b.offer(integer_op(b, b.rng.choice(TOTAL), b.pick(type), b.pick(type)))


def flagged(b: Builder) -> None:
    type, name = b.random_type(floats=False), b.rng.choice(["addi", "subi", "muli", "shli"])
    flags, x = b.rng.choice([["nsw"], ["nuw"], ["nsw", "nuw"]]), b.pick(type)
    y = shift_amount(b, x) if name == "shli" else b.pick(type)
    for signed in [flag == "nsw" for flag in flags if b.is_guarded()]:
        wide = f"i{2 * type.width + 2}"
        exact = b.op(f"arith.{name}", resized(b, x, wide, signed), resized(b, y, wide, signed and name != "shli"))
        y = zero_unless(b, b.compare("eq", exact, resized(b, b.op(f"arith.{name}", x, y), wide, signed)), y)
    b.offer(b.op(f"arith.{name}", x, y, flags=f" overflow<{', '.join(flags)}>"))


def division(b: Builder) -> None:
    type, name = b.random_type(floats=False), b.rng.choice(DIVISIONS)
    if type.width == 1:
        return
    x, y = b.pick(type), b.pick(type) if b.chance(0.5) else b.random_constant(type)
    if b.is_guarded():
        is_bad = b.compare("eq", y, b.constant(type, 0))
        if name.endswith("si"):
            is_least = b.compare("eq", x, b.constant(type, 1 << (type.width - 1)))
            is_bad = b.op("arith.ori", is_bad, b.op("arith.andi", is_least, b.compare("eq", y, b.constant(type, -1))))
        y = b.select(is_bad, b.constant(type, 1), y)
    if name.startswith("div") and b.chance(0.3):
        x = b.op("arith.subi", x, b.op(f"arith.rem{name[3:]}", x, y)) if b.is_guarded() else x
        b.offer(b.op(f"arith.{name}", x, y, flags=" exact"))
    else:
        b.offer(integer_op(b, name, x, y))


def shift(b: Builder) -> None:
    x, name = b.pick(b.random_type(floats=False)), b.rng.choice(SHIFTS)
    y = shift_amount(b, x)
    if name != "shli" and b.chance(0.2):
        x = b.op("arith.shli", x, y) if b.is_guarded() else x
        b.offer(b.op(f"arith.{name}", x, y, flags=" exact"))
    else:
        b.offer(integer_op(b, name, x, y))


def extended(b: Builder) -> None:
    type, name = b.random_type(floats=False), b.rng.choice(["addui", "mulsi", "mului"])
    if type.element != "index":
        second, written = (type.of("i1"), f"{type}, {type.of('i1')}") if name == "addui" else (type, str(type))
        b.offer(*b.emit_many([type, second], f"arith.{name}_extended {b.pick(type)}, {b.pick(type)} : {written}"))


def counting(b: Builder) -> None:
    type = b.random_type(floats=False)
    if type.element != "index":
        b.offer(b.op(f"math.{b.rng.choice(['absi', 'ctlz', 'cttz', 'ctpop'])}", b.pick(type)))


def condition(b: Builder) -> Value:
    type = b.random_type(floats=False)
    x, y = (b.pick(Type(type.element)) for _ in range(2))
    return b.compare(b.rng.choice(PREDICATES), x, y)


def comparison(b: Builder) -> None:
    type = b.random_type()
    x, y, predicate = b.pick(type), b.pick(type), b.rng.choice(FLOAT_PREDICATES if type.is_float else PREDICATES)
    is_index = type == INDEX and b.chance(0.5)
    b.offer(b.emit(BOOL, f"index.cmp {predicate}({x}, {y})") if is_index else b.compare(predicate, x, y))


def selection(b: Builder) -> None:
    type = b.random_type()
    b.offer(b.select(b.pick(type.of("i1")) if b.chance(0.6) else condition(b), b.pick(type), b.pick(type)))


def resizing(b: Builder) -> None:
    x, element, signed = b.pick(b.random_type(floats=False)), b.random_type(floats=False).element, b.chance(0.5)
    if "index" not in (x.type.element, element) and x.type.of(element).width < x.type.width and b.chance(0.3):
        if b.is_guarded():
            x = zero_unless(
                b, b.compare("eq", x, resized(b, resized(b, x, element, signed), x.type.element, signed)), x
            )
        b.offer(b.cast("arith.trunci", x, element, f" overflow<{'nsw' if signed else 'nuw'}>"))
    elif x.type.element != element:
        b.offer(resized(b, x, element, signed))


def without_nan(b: Builder, x: Value) -> Value:
    """The sign and payload of a NaN are the machine's choice."""
    return zero_unless(b, b.compare("ord", x, x), x)


def float_binary(b: Builder) -> None:
    type, name = b.random_type(floats=True), b.rng.choice(FLOAT_BINARY)
    x, y = b.pick(type), b.pick(type)
    if name.endswith("numf") and b.is_guarded():
        # Of two zeros either may be chosen, and this leaves no negative one.
        x, y = (b.op("arith.addf", operand, b.constant(type, 0)) for operand in (x, y))
    b.offer(b.op(f"arith.{name}", x, y))


def float_math(b: Builder) -> None:
    x = b.pick(b.random_type(floats=True))
    name = b.rng.choice([*EXACT_MATH, "negf", "copysign", "fma", *(() if b.is_guarded() else INEXACT_MATH)])
    if name == "copysign":
        b.offer(b.op("math.copysign", x, without_nan(b, b.pick(x.type))))
    elif name != "fma":
        b.offer(b.op("arith.negf" if name == "negf" else f"math.{name}", x))
    elif x.type.element != "bf16":  # LLVM rounds that twice.
        b.offer(b.op("math.fma", x, b.pick(x.type), b.pick(x.type)))


def float_cast(b: Builder) -> None:
    real, element, signed = b.random_type(floats=True), b.random_type(floats=False).element, b.chance(0.5)
    whole, kind = real.of("i64" if element == "index" else element), b.rng.randrange(4)
    if kind == 0:
        other = b.rng.choice([other for other in PROGRAM_FLOATS if other != real.element])
        # LLVM reaches bf16 by way of f32, which rounds twice.
        if (real.element, other) != ("f64", "bf16"):
            b.offer(b.cast("arith.extf" if FLOAT_WIDTHS[other] > real.width else "arith.truncf", b.pick(real), other))
    elif kind == 1 and (real.element != "bf16" or whole.width <= 16):
        b.offer(b.cast("arith.sitofp" if signed else "arith.uitofp", b.pick(whole), real.element))
    elif kind == 2:
        x = b.pick(real)
        if b.is_guarded():
            limit = 2.0 ** (whole.width - signed)
            is_above = b.compare("oge" if signed else "ogt", x, b.constant(real, real.encode(-limit if signed else -1)))
            x = zero_unless(
                b, b.op("arith.andi", is_above, b.compare("olt", x, b.constant(real, real.encode(limit)))), x
            )
        b.offer(b.cast("arith.fptosi" if signed else "arith.fptoui", x, whole.element))
    elif kind == 3:
        b.offer(b.cast("arith.bitcast", without_nan(b, b.pick(real)), f"i{real.width}"))


INTEGER_STATEMENTS = (
    *(total, total, total, total, flagged, flagged, division, division, shift, extended, counting),
    *(comparison, comparison, selection, selection, resizing, resizing, resizing),
)
FLOAT_STATEMENTS = (float_binary, float_binary, float_binary, float_math, float_math, float_cast, float_cast)
