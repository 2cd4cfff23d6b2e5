"""Each op of `memref`, on static and dynamic layouts. A view is judged by its metadata, a load and a store."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from .programs_builder import INDEX, Type, Value, listed
from .programs_case import FLOATS, STORED, WIDTHS, Case, Variant, memref_type


@dataclass(frozen=True)
class Number:
    """A size, a stride or an offset, as a type shows it."""

    value: int
    is_static: bool = True

    def __str__(self) -> str:
        return str(self.value) if self.is_static else "?"

    def __add__(self, other: "Number") -> "Number":
        return Number(self.value + other.value, self.is_static and other.is_static)

    def __mul__(self, other: "Number") -> "Number":
        is_zero = Number(0) in (self, other)
        return Number(self.value * other.value, is_zero or (self.is_static and other.is_static))

    def operand(self, c: Case) -> str:
        return str(self.value if self.is_static else c.index(self.value))


def product(numbers: Sequence[Number]) -> Number:
    return math.prod(numbers, start=Number(1))


@dataclass(frozen=True)
class Memref:
    name: str
    element: str
    sizes: list[Number]
    own_strides: list[Number] | None = None
    offset: Number = Number(0)

    @property
    def strides(self) -> list[Number]:
        dense = [product(self.sizes[axis + 1 :]) for axis in range(len(self.sizes))]
        return dense if self.own_strides is None else self.own_strides

    @property
    def type(self) -> str:
        layout = f"strided<[{listed(self.strides)}], offset: {self.offset}>"
        return memref_type(self.element, self.sizes, "" if self.own_strides is None else layout)

    def cell(self, c: Case) -> str:
        return f"{self.name}[{listed([c.index(c.rng.randrange(size.value)) for size in self.sizes])}]"


def either(c: Case, value: int) -> Number:
    return Number(value, c.chance(0.6))


def listed_operands(c: Case, numbers: Sequence[Number]) -> str:
    return f"[{listed([number.operand(c) for number in numbers])}]"


def derived(c: Case, source: Memref, view: Memref, text: str) -> Memref:
    view = replace(view, name=c.name())
    c.line(f"{view.name} = memref.{text} : {source.type} {'into' if '_shape' in text else 'to'} {view.type}")
    return view


def dense(c: Case, sizes: Sequence[int], element: str = "", is_static: bool = False) -> Memref:
    buffer = c.buffer(element or c.rng.choice(STORED), sizes)
    whole = Memref(buffer.name, buffer.element, [Number(size) for size in sizes])
    if is_static or c.chance(0.4):
        return whole
    return derived(c, whole, replace(whole, sizes=[either(c, size) for size in sizes]), f"cast {whole.name}")


def sliced(c: Case, source: Memref, drops: bool = False, overrun: int = 0) -> Memref:
    """The last element of the first axis lies `overrun` past the source's, if that is not 0."""
    offsets, sizes, steps = list[Number](), list[Number](), list[Number]()
    for extent in (size.value for size in source.sizes):
        step = 1 if drops else c.rng.choice([1, 1, 2, 3])
        size = 1 if drops and c.chance(0.6) else c.rng.randint(1, (extent - 1) // step + 1)
        last = extent - 1 - (size - 1) * step
        offsets.append(Number(last + overrun, False) if overrun and not offsets else either(c, c.rng.randint(0, last)))
        sizes.append(Number(1) if size == 1 else either(c, size))
        steps.append(Number(1) if drops else either(c, step))
    offset = sum((start * stride for start, stride in zip(offsets, source.strides, strict=True)), source.offset)
    kept = [axis for axis, size in enumerate(sizes) if not (drops and size == Number(1) and c.chance(0.6))]
    strides = [steps[axis] * source.strides[axis] for axis in kept]
    view = Memref("", source.element, [sizes[axis] for axis in kept], strides, offset)
    lists = " ".join(listed_operands(c, numbers) for numbers in (offsets, sizes, steps))
    return derived(c, source, view, f"subview {source.name}{lists}")


def any_view(c: Case) -> Memref:
    source = dense(c, c.shape())
    return sliced(c, source) if c.chance(0.5) else source


def observe(c: Case, view: Memref) -> None:
    numbers = [c.fresh(INDEX) for _ in range(1 + 2 * len(view.sizes))]
    types = listed([memref_type(view.element, []), *[INDEX] * len(numbers)])
    c.line(f"{listed([c.name(), *numbers])} = memref.extract_strided_metadata {view.name} : {view.type} -> {types}")
    c.give(*numbers, c.emit(Type(view.element), f"memref.load {view.cell(c)} : {view.type}"))
    c.line(f"memref.store {c.argument(Type(view.element))}, {view.cell(c)} : {view.type}")


def subview(drops: bool, c: Case) -> None:
    observe(c, sliced(c, dense(c, c.shape(2, 4)) if drops else any_view(c), drops))


def subview_outside(c: Case) -> None:
    c.fault, view = "undefined", sliced(c, any_view(c), overrun=1)
    c.give(c.emit(Type(view.element), f"memref.load {view.cell(c)} : {view.type}"))


def reversed_subview(c: Case) -> None:
    size = c.rng.randint(2, 7)
    source, start = dense(c, [size]), Number(size - 1, False)
    view = Memref("", source.element, [Number(size)], [either(c, -1)], start)
    lists = " ".join(listed_operands(c, numbers) for numbers in ([start], view.sizes, view.strides))
    observe(c, derived(c, source, view, f"subview {source.name}{lists}"))


def cast(c: Case) -> None:
    source = any_view(c)
    for _ in range(2):
        sizes, strides = ([either(c, each.value) for each in numbers] for numbers in (source.sizes, source.strides))
        view = Memref("", source.element, sizes, strides, either(c, source.offset.value))
        source = derived(c, source, view, f"cast {source.name}")
    observe(c, source)


def reinterpret_cast(c: Case) -> None:
    source, sizes = dense(c, [6, 8]), [either(c, size) for size in c.shape(1, 2)]
    source = sliced(c, source) if c.chance(0.5) else source
    strides, offset = [either(c, c.rng.randint(1, 6)) for _ in sizes], either(c, c.rng.randrange(10))
    offsets, extents, steps = (listed_operands(c, numbers) for numbers in ([offset], sizes, strides))
    text = f"reinterpret_cast {source.name} to offset: {offsets}, sizes: {extents}, strides: {steps}"
    observe(c, derived(c, source, Memref("", source.element, sizes, strides, offset), text))


def transpose(c: Case) -> None:
    source = any_view(c)
    order = c.rng.sample(range(len(source.sizes)), len(source.sizes))
    sizes, strides = ([numbers[axis] for axis in order] for numbers in (source.sizes, source.strides))
    before, after = (listed([f"d{axis}" for axis in axes]) for axes in (sorted(order), order))
    view = replace(source, sizes=sizes, own_strides=strides)
    observe(c, derived(c, source, view, f"transpose {source.name} ({before}) -> ({after})"))


def groups_of(c: Case, rank: int) -> list[list[int]]:
    """At least one has two axes."""
    cuts = [0, *sorted(c.rng.sample(range(1, rank), c.rng.randrange(rank - 1))), rank]
    return [list(range(cuts[group], cuts[group + 1])) for group in range(len(cuts) - 1)]


def expand_shape(c: Case) -> None:
    sizes = [Number(size) for size in c.shape(2, 3)]
    groups = groups_of(c, len(sizes))
    # expand-strided-metadata crashes on two dynamic sizes in one group.
    for axis in map(c.rng.choice, groups):
        sizes[axis] = either(c, sizes[axis].value)
    merged = [product([sizes[axis] for axis in group]) for group in groups]
    whole = dense(c, [size.value for size in merged], is_static=True)
    source = derived(c, whole, replace(whole, sizes=merged), f"cast {whole.name}")
    text = f"expand_shape {source.name} {groups} output_shape {listed_operands(c, sizes)}"
    observe(c, derived(c, source, replace(source, sizes=sizes), text))


def collapse_shape(c: Case) -> None:
    source = dense(c, c.shape(2, 3))
    groups = groups_of(c, len(source.sizes))
    view = replace(source, sizes=[product([source.sizes[axis] for axis in group]) for group in groups])
    observe(c, derived(c, source, view, f"collapse_shape {source.name} {groups}"))


def strided_reshapes(c: Case) -> None:
    """Every other element of some rows, as one axis, and as two again."""
    rows, columns = c.rng.randint(2, 3), c.rng.randint(2, 3)
    whole, sizes = dense(c, [rows + 1, 2 * columns], is_static=True), [Number(rows), Number(columns)]
    part = Memref("", whole.element, sizes, [Number(2 * columns), Number(2)], Number(2 * columns))
    part = derived(c, whole, part, f"subview {whole.name}[1, 0] [{listed(sizes)}] [1, 2]")
    flat = replace(part, sizes=[product(sizes)], own_strides=[Number(2)])
    flat = derived(c, part, flat, f"collapse_shape {part.name} [[0, 1]]")
    turned = replace(part, sizes=sizes[::-1], own_strides=[Number(2 * rows), Number(2)])
    observe(c, flat)
    observe(c, derived(c, flat, turned, f"expand_shape {flat.name} [[0, 1]] output_shape [{listed(turned.sizes)}]"))


def hints(c: Case) -> None:
    view, aligned, moved, back = dense(c, c.shape()), c.name(), c.name(), c.name()
    elsewhere = view.type.removesuffix(">") + ", 1>"
    c.line(f"memref.prefetch {view.cell(c)}, {c.rng.choice(['read', 'write'])}, locality<2>, data : {view.type}")
    c.line(f"{aligned} = memref.assume_alignment {view.name}, 1 : {view.type}")
    c.line(f"{moved} = memref.memory_space_cast {aligned} : {view.type} to {elsewhere}")
    c.line(f"{back} = memref.memory_space_cast {moved} : {elsewhere} to {view.type}")
    view = replace(view, name=back)
    c.line(f"memref.store {c.argument(Type(view.element))}, {view.cell(c)} {{nontemporal = true}} : {view.type}")
    c.give(c.emit(Type(view.element), f"memref.load {view.cell(c)} {{nontemporal = true}} : {view.type}"))
    # A promise of alignment is not compared.
    c.has_room = True


def dimensions(is_broken: bool, c: Case) -> None:
    view = any_view(c)
    c.fault, axis = "undefined" * is_broken, len(view.sizes) if is_broken else c.rng.randrange(len(view.sizes))
    c.give(c.emit(INDEX, f"memref.dim {view.name}, {c.index(axis)} : {view.type}"))
    c.give(c.emit(INDEX, f"memref.rank {view.name} : {view.type}"))


def allocation(op: str, fault: str, c: Case) -> None:
    type = Type(c.rng.choice(WIDTHS + FLOATS))
    view = Memref(c.name(), type.element, [either(c, size) for size in c.shape(0, 2)])
    dynamic = listed([c.index(size.value) for size in view.sizes if not size.is_static])
    result, cell, c.fault = c.emit(type, f"memref.alloca_scope -> {type} {{"), view.cell(c), fault
    with c.region():
        c.line(f"{view.name} = {op}({dynamic}) {c.rng.choice(['', '{alignment = 64}'])} : {view.type}")
        if fault != "poison":
            c.line(f"memref.store {c.argument(type)}, {cell} : {view.type}")
        if fault == "undefined":
            c.line(f"memref.dealloc {view.name} : {view.type}")
        loaded = c.emit(type, f"memref.load {cell} : {view.type}")
        if op == "memref.alloc" and not fault:
            c.line(f"memref.dealloc {view.name} : {view.type}")
        c.line(f"memref.alloca_scope.return {loaded} : {type}")
    c.give(result)


def copy(c: Case) -> None:
    source = any_view(c)
    target = dense(c, [size.value for size in source.sizes], source.element)
    pair = c.rng.sample([source, target], 2)
    c.line(f"memref.copy {pair[0].name}, {pair[1].name} : {pair[0].type} to {pair[1].type}")


def distinct_objects(c: Case) -> None:
    views = [any_view(c), any_view(c)]
    distinct = [replace(view, name=c.name()) for view in views]
    names, operands = (listed([view.name for view in each]) for each in (distinct, views))
    c.line(f"{names} = memref.distinct_objects {operands} : {listed([view.type for view in views])}")
    for view in distinct:
        observe(c, view)


def table(c: Case) -> None:
    contents = Type.shaped(c.rng.choice((*STORED, "bf16")), c.shape())
    view = Memref(c.name(), contents.element, [Number(size) for size in contents.shape])
    literal = contents.literal([c.pattern(contents) for _ in range(c.rng.choice([1, contents.lanes]))]).split(" : ")[0]
    c.declarations += f'memref.global "private" constant @{c.symbol}_table : {view.type} = {literal}\n'
    c.line(f"{view.name} = memref.get_global @{c.symbol}_table : {view.type}")
    c.give(c.emit(Type(view.element), f"memref.load {view.cell(c)} : {view.type}"))


def load_outside(c: Case) -> None:
    view, c.fault = any_view(c), "undefined"
    subscripts: list[Value] = [c.index(0) for _ in view.sizes[1:]]
    subscripts.append(c.index(c.rng.choice([-1, view.sizes[-1].value])))
    c.give(c.emit(Type(view.element), f"memref.load {view.name}[{listed(subscripts)}] : {view.type}"))


def memref_variants() -> Iterator[Variant]:
    yield Variant("memref.subview", "", partial(subview, False))
    yield Variant("memref.subview", "rank-reducing", partial(subview, True))
    yield Variant("memref.subview", "reversed", reversed_subview)
    yield Variant("memref.subview", "broken", subview_outside)
    for build in (cast, reinterpret_cast, transpose, expand_shape, collapse_shape, copy, distinct_objects):
        yield Variant(f"memref.{build.__name__}", "", build)
    yield Variant("memref.collapse_shape", "strided", strided_reshapes)
    yield Variant("memref.assume_alignment", "", hints)
    yield Variant("memref.get_global", "", table)
    yield Variant("memref.load", "broken", load_outside)
    yield Variant("memref.dim", "", partial(dimensions, False))
    yield Variant("memref.dim", "broken", partial(dimensions, True))
    for op, fault in (("alloca", ""), ("alloca", "poison"), ("alloc", ""), ("alloc", "undefined")):
        yield Variant(f"memref.{op}", fault, partial(allocation, f"memref.{op}", fault))
