"""Each op of `vector`, on vectors of up to three axes."""

from collections.abc import Iterator, Sequence
from functools import partial

from .programs_builder import Type, Value, listed
from .programs_case import FLOATS, STORED, WIDTHS, Case, Variant
from .programs_case_memref import Memref, dense, sliced
from .programs_vector import INTEGER_KINDS

ELEMENTS = (*WIDTHS[:-2], *FLOATS, "index")
FLOAT_KINDS = ("add", "mul", "maximumf", "minimumf", "maxnumf", "minnumf")


def vector(c: Case, least_rank: int = 1, most_rank: int = 3) -> Value:
    return c.argument(Type.shaped(c.rng.choice(ELEMENTS), c.shape(least_rank, most_rank)))


def part_of(type: Type, depth: int) -> Type:
    return Type.shaped(type.element, type.shape[depth:]) if depth < len(type.shape) else Type(type.element)


def broadcast(c: Case) -> None:
    result = Type.shaped(c.rng.choice(ELEMENTS), c.shape(0, 3))
    source = part_of(result, c.rng.randint(0, len(result.shape)))
    if source.lanes:
        source = Type.shaped(source.element, [c.rng.choice([1, extent]) for extent in source.shape])
    c.give(c.emit(result, f"vector.broadcast {c.argument(source)} : {source} to {result}"))


def step(c: Case) -> None:
    type = Type("index", c.rng.randint(1, 9))
    c.give(c.emit(type, f"vector.step : {type}"))


def positioned(op: str, is_broken: bool, c: Case) -> None:
    whole = vector(c, least_rank=int(is_broken))
    shape, c.fault = whole.type.shape, "poison" * is_broken
    position: list[object] = [c.rng.randrange(extent) for extent in shape[: c.rng.randint(min(1, len(shape)), 3)]]
    if is_broken:
        position[-1] = c.rng.choice([-1, c.index(shape[len(position) - 1])])
    elif shape and len(position) == len(shape) and c.chance(0.5):
        # Only the innermost index is lowered if it is dynamic.
        position[-1] = c.index(c.rng.randrange(shape[-1]))
    part, place = part_of(whole.type, len(position)), f"{whole}[{listed(position)}]"
    if op == "vector.extract":
        c.give(c.emit(part, f"{op} {place} : {part} from {whole.type}"))
    else:
        c.give(c.emit(whole.type, f"{op} {c.argument(part)}, {place} : {part} into {whole.type}"))


def extract_strided_slice(c: Case) -> None:
    whole = vector(c)
    cut = whole.type.shape[: c.rng.randint(1, 3)]
    sizes = [c.rng.randint(1, extent) for extent in cut]
    offsets = [c.rng.randint(0, extent - size) for extent, size in zip(cut, sizes, strict=True)]
    part = Type.shaped(whole.type.element, [*sizes, *whole.type.shape[len(cut) :]])
    place = f"{{offsets = {offsets}, sizes = {sizes}, strides = {[1] * len(cut)}}}"
    c.give(c.emit(part, f"vector.extract_strided_slice {whole} {place} : {whole.type} to {part}"))


def insert_strided_slice(c: Case) -> None:
    whole = vector(c)
    shape = whole.type.shape
    outer = c.rng.randrange(len(shape))
    sizes = [1 if axis < outer else c.rng.randint(1, extent) for axis, extent in enumerate(shape)]
    offsets = [c.rng.randint(0, extent - size) for extent, size in zip(shape, sizes, strict=True)]
    part = c.argument(Type.shaped(whole.type.element, sizes[outer:]))
    place = f"{{offsets = {offsets}, strides = {[1] * len(sizes[outer:])}}}"
    c.give(c.emit(whole.type, f"vector.insert_strided_slice {part}, {whole} {place} : {part.type} into {whole.type}"))


def elements(c: Case) -> None:
    whole = vector(c, most_rank=2)
    lanes = c.emit_many([Type(whole.type.element)] * whole.type.lanes, f"vector.to_elements {whole} : {whole.type}")
    c.give(c.emit(whole.type, f"vector.from_elements {listed(c.rng.sample(lanes, len(lanes)))} : {whole.type}"))


def shape_cast(c: Case) -> None:
    whole = vector(c, least_rank=2)
    turned = Type.shaped(whole.type.element, [1, *reversed(whole.type.shape)])
    value, row = c.emit(turned, f"vector.shape_cast {whole} : {whole.type} to {turned}"), part_of(turned, 2)
    c.give(c.emit(row, f"vector.extract {value}[0, {c.rng.randrange(turned.shape[1])}] : {row} from {turned}"))


def transpose(c: Case) -> None:
    whole = vector(c, least_rank=2)
    order = c.rng.sample(range(len(whole.type.shape)), len(whole.type.shape))
    result = Type.shaped(whole.type.element, [whole.type.shape[axis] for axis in order])
    c.give(c.emit(result, f"vector.transpose {whole}, {order} : {whole.type} to {result}"))


def shuffle(is_broken: bool, c: Case) -> None:
    first = vector(c, least_rank=0, most_rank=2)
    element, shape = first.type.element, first.type.shape
    second = c.argument(Type.shaped(element, [c.rng.randint(1, 4), *shape[1:]] if shape else []))
    rows = shape[0] + second.type.shape[0] if shape else 2
    order, c.fault = (
        [c.rng.randrange(rows) for _ in range(c.rng.randint(1, 5))] + [-1] * is_broken,
        "poison" * is_broken,
    )
    result = Type.shaped(element, [len(order), *shape[1:]])
    c.give(c.emit(result, f"vector.shuffle {first}, {second} {order} : {first.type}, {second.type}"))


def bitcast(op: str, c: Case) -> None:
    widths, outer = c.rng.choice([(1, 8), (2, 4), (3, 6), (4, 16), (8, 32), (16, 24), (16, 64)]), c.shape(0, 1)
    outer, total = outer if op == "vector.bitcast" else [], 3 * widths[1] * (2 if widths[0] == 16 else 1)
    source, result = (Type.shaped(f"i{width}", [*outer, total // width]) for width in c.rng.sample(widths, 2))
    c.give(c.emit(result, f"{op} {c.argument(source)} : {source} to {result}"))


def create_mask(c: Case) -> None:
    type = Type.shaped("i1", c.shape(0, 3))
    ends = [c.index(c.rng.randint(-2, extent + 2)) for extent in type.shape or [1]]
    c.give(c.emit(type, f"vector.create_mask {listed(ends)} : {type}"))


def constant_mask(c: Case) -> None:
    type, is_empty = Type.shaped("i1", c.shape(0, 3)), c.chance(0.2)
    ends = [0 if is_empty else c.rng.randint(1, extent) for extent in type.shape or [1]]
    c.give(c.emit(type, f"vector.constant_mask {ends} : {type}"))


def fma(c: Case) -> None:
    type = Type.shaped(c.rng.choice(FLOATS[2:]), c.shape(1, 2))
    c.give(c.op("vector.fma", *(c.argument(type) for _ in range(3))))


def empty_mask(c: Case) -> None:
    value = vector(c, most_rank=1)
    type, mask = value.type, c.argument(value.type.of("i1"))
    body = f"{{ vector.yield {value} : {type} }}"
    c.give(c.emit(type, f"vector.mask {mask}, {c.argument(type)} {body} : {mask.type} -> {type}"))


def reduced_lanes(c: Case, type: Type, kind: str) -> Value:
    """The sign of a zero is open in a float's sum and extremum, so there is none."""
    if not type.is_float or kind == "mul":
        return c.argument(type)
    return c.argument(type, *(type.encode(c.rng.uniform(-99, 99)) for _ in range(type.lanes or 1)))


def reduction(kind: str, is_float: bool, has_start: bool, is_masked: bool, c: Case) -> None:
    # LLVM may keep the partial results of narrower floats in f32.
    scalar = Type(c.rng.choice(FLOATS[2:] if is_float else WIDTHS[:-2]))
    type = Type(scalar.element, c.rng.randint(1, 6))
    operands = [reduced_lanes(c, each, kind) for each in (type, scalar)[: 1 + has_start]]
    text = f"vector.reduction <{kind}>, {listed(operands)} : {type} into {scalar}"
    if is_masked:
        bits = [1, *(c.rng.getrandbits(1) for _ in range(type.lanes - 1))]
        # LLVM 22.1.8 puts a finite number in the lanes that are off, and for maximumf one next to 0.
        bits = [1] * type.lanes if kind == "maximumf" else c.rng.sample(bits, len(bits))
        text = f"vector.mask {c.argument(type.of('i1'), *bits)} {{ {text} }} : {type.of('i1')} -> {scalar}"
    c.give(c.emit(scalar, text))


def sum_of_negative_zeros(c: Case) -> None:
    type, c.has_room = Type("f32", c.rng.randint(2, 4)), True
    zeros = c.argument(type, type.encode(-0.0))
    c.give(c.emit(Type("f32"), f"vector.reduction <add>, {zeros} : {type} into f32"))


def multi_reduction(kind: str, is_float: bool, c: Case) -> None:
    type = Type.shaped(c.rng.choice(FLOATS[2:] if is_float else WIDTHS[:-2]), c.shape())
    axes = sorted(c.rng.sample(range(len(type.shape)), c.rng.randint(1, len(type.shape))))
    kept = [extent for axis, extent in enumerate(type.shape) if axis not in axes]
    result = Type.shaped(type.element, kept) if kept else Type(type.element)
    operands = listed([reduced_lanes(c, each, kind) for each in (type, result)])
    c.give(c.emit(result, f"vector.multi_reduction <{kind}>, {operands} {axes} : {type} to {result}"))


def starts(c: Case, view: Memref, extents: Sequence[int]) -> list[int]:
    """From which these extents of the last axes stay inside."""
    padded = [1] * (len(view.sizes) - len(extents)) + [*extents]
    return [c.rng.randint(0, size.value - extent) for size, extent in zip(view.sizes, padded, strict=True)]


def contiguous(op: str, rank: int, c: Case) -> None:
    view = dense(c, c.shape(max(rank, 1), 3))
    shape = [c.rng.randint(1, size.value) for size in view.sizes[len(view.sizes) - rank :]]
    type, indices = Type.shaped(view.element, shape), [c.index(start) for start in starts(c, view, shape)]
    is_affine, hint = op.startswith("affine."), c.rng.choice(["", "{nontemporal = true}"])
    cell = f"{view.name}[{listed([f'symbol({index})' if is_affine else index for index in indices])}]"
    inside = f"{cell}@ {{in_bounds = [{listed(['true'] * rank)}]}}"
    types = f"{'' if is_affine or rank > 1 else hint} : {view.type}, {type}"
    if op.endswith("load"):
        text, padding = f"{op} {cell} {types}", c.argument(Type(view.element))
        stand_in = f"vector.transfer_read {inside.replace('@', f', {padding}')} : {view.type}, {type}"
        c.give(c.emit(type, text))
    else:
        stored = c.argument(type)
        text = f"{op} {stored}, {cell} {types}"
        stand_in = f"vector.transfer_write {stored}, {inside.replace('@', '')} : {type}, {view.type}"
        c.line(text)
    if rank > 1:
        c.stand_ins.append((text, stand_in))


def past_a_row(op: str, c: Case) -> None:
    """The lanes outside their row are inside the buffer, where the run cannot trap."""
    view, c.has_room = dense(c, [3, 4]), True
    type, cell = Type(view.element, 4), f"{view.name}[{c.index(c.rng.randrange(2))}, {c.index(c.rng.randint(1, 3))}]"
    if op == "vector.load":
        c.give(c.emit(type, f"{op} {cell} : {view.type}, {type}"))
    else:
        c.fault, c.has_room = "undefined", False
        c.line(f"{op} {c.argument(type)}, {cell} : {view.type}, {type}")


def masked_access(op: str, is_broken: bool, c: Case) -> None:
    view, c.fault = dense(c, c.shape(1, 2)), "undefined" * is_broken
    start = starts(c, view, [])
    room = view.sizes[-1].value - start[-1]
    type = Type(view.element, room + c.rng.randint(is_broken, 2))
    bits = [c.rng.getrandbits(1) if lane < room else int(is_broken) for lane in range(type.lanes)]
    mask, cell = c.argument(type.of("i1"), *bits), f"{view.name}[{listed([c.index(each) for each in start])}]"
    text = f"{op} {cell}, {mask}, {c.argument(type)} : {view.type}, {mask.type}, {type}"
    if op == "vector.maskedload":
        c.give(c.emit(type, f"{text} into {type}"))
    else:
        c.line(text)


def transfer(op: str, layout: str, masking: str, c: Case) -> None:
    is_read, view = op == "vector.transfer_read", dense(c, c.shape(1 + (layout == "permuted"), 3), c.rng.choice(STORED))
    view = sliced(c, view) if layout == "strided" else view
    rank = len(view.sizes)
    count = 0 if layout == "0-d" else c.rng.randint(1, rank)
    axes: list[int | None] = [*range(rank - count, rank)]
    if layout == "permuted":
        # convert-vector-to-scf indexes a mask by the vector's axes, unless they are a permutation of the innermost.
        axes = c.rng.sample(axes if masking else [*range(rank)], count)
    if layout == "broadcast":
        axes.insert(c.rng.randint(0, count), None)
    start, shape, in_bounds = starts(c, view, []), list[int](), list[str]()
    for axis in axes:
        is_inside = axis is None or c.chance(0.4)
        most = view.sizes[axis].value - start[axis] if axis is not None and is_inside else 4
        shape.append(c.rng.randint(1, most))
        in_bounds.append(str(is_inside).lower())
        if axis is not None and not is_inside:
            start[axis] += c.rng.choice([0, 0, 0, 1, 5])
    type, cell = Type.shaped(view.element, shape), f"{view.name}[{listed([c.index(each) for each in start])}]"
    used = sorted((axis, extent) for axis, extent in zip(axes, shape, strict=True) if axis is not None)
    mask = c.argument(Type.shaped("i1", [extent for _, extent in used])) if masking else None
    inputs, results = (listed([0 if axis is None else f"d{axis}" for axis in each]) for each in (range(rank), axes))
    tail = f", {mask}" * (masking == "masked")
    tail += f" {{in_bounds = [{listed(in_bounds)}], permutation_map = affine_map<({inputs}) -> ({results})>}}"
    if is_read:
        text = f"{op} {cell}, {c.argument(Type(view.element))}{tail} : {view.type}, {type}"
    else:
        text = f"{op} {c.argument(type)}, {cell}{tail} : {type}, {view.type}"
    if mask and masking == "vector.mask":
        text = f"vector.mask {mask} {{ {text} }} : {mask.type}" + f" -> {type}" * is_read
    c.give(*c.emit_many([type] * is_read, text))


def access_variants() -> Iterator[Variant]:
    for op in ("vector.load", "vector.store"):
        yield from (Variant(op, f"rank {rank}", partial(contiguous, op, rank)) for rank in (0, 1, 2))
        yield Variant(op, "past a row", partial(past_a_row, op))
    yield from (Variant(op, "", partial(contiguous, op, 1)) for op in ("affine.vector_load", "affine.vector_store"))
    for op in ("vector.maskedload", "vector.maskedstore"):
        yield from (Variant(op, "broken" * each, partial(masked_access, op, each)) for each in (False, True))
    for op in ("vector.transfer_read", "vector.transfer_write"):
        yield Variant(op, "0-d", partial(transfer, op, "0-d", ""))
        for layout in ["plain", "strided", "permuted"] + ["broadcast"] * op.endswith("read"):
            for masking in ("", "masked", "vector.mask"):
                yield Variant(op, f"{layout} {masking}", partial(transfer, op, layout, masking))


def vector_variants() -> Iterator[Variant]:
    for build in (broadcast, step, extract_strided_slice, insert_strided_slice, shape_cast, transpose, fma):
        yield Variant(f"vector.{build.__name__}", "", build)
    yield from (Variant(f"vector.{build.__name__}", "", build) for build in (create_mask, constant_mask))
    yield from (Variant(op, "lanes", partial(bitcast, op)) for op in ("vector.bitcast", "llvm.bitcast"))
    yield Variant("vector.from_elements", "", elements)
    yield Variant("vector.mask", "empty", empty_mask)
    yield Variant("vector.reduction", "negative zeros", sum_of_negative_zeros)
    for is_broken in (False, True):
        yield Variant("vector.shuffle", "broken" * is_broken, partial(shuffle, is_broken))
        for op in ("vector.extract", "vector.insert"):
            yield Variant(op, "broken" * is_broken, partial(positioned, op, is_broken))
    for kind, is_float in [(kind, False) for kind in INTEGER_KINDS] + [(kind, True) for kind in FLOAT_KINDS]:
        label = f"{kind} {'float' if is_float else 'integer'}"
        yield Variant("vector.multi_reduction", label, partial(multi_reduction, kind, is_float))
        for has_start, is_masked in ((False, False), (False, True), (True, False), (True, True)):
            build_reduction = partial(reduction, kind, is_float, has_start, is_masked)
            yield Variant("vector.reduction", label + " start" * has_start + " masked" * is_masked, build_reduction)
    yield from access_variants()
