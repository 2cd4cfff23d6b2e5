"""Random buffers, views and accesses of `memref`. No access is out of bounds or reads an unwritten cell."""

import math
from collections.abc import Callable
from dataclasses import replace

from .programs_arith import resized, without_nan
from .programs_builder import INDEX, Builder, Type, Value, View, listed

SHAPES = ((8,), (12,), (4, 4), (6, 6), (3, 4))


def strides_of(view: View) -> tuple[int, ...]:
    return view.strides or tuple(math.prod(view.shape[axis + 1 :]) for axis in range(len(view.shape)))


def random_buffer(b: Builder) -> View:
    element = b.views[0].element if b.views and b.chance(0.8) else b.random_type().element
    return View(b.name(), element, b.rng.choice(SHAPES))


def allocate(b: Builder) -> None:
    if b.depth > 0:
        return
    view, variables = random_buffer(b), list[Value]()
    type = Type(view.element)
    b.line(f"{view.name} = memref.{b.rng.choice(['alloc', 'alloca'])}() : {view.type}")
    seed = b.pick(type)

    def fill(position: Value) -> None:
        if len(variables) == len(view.shape):
            number = b.cast("arith.sitofp", resized(b, position, "i16", True), view.element) if type.is_float else None
            value = b.op(f"arith.add{'f' if number else 'i'}", seed, number or resized(b, position, view.element, True))
            b.line(f"affine.store {value}, {view.name}[{listed(variables)}] : {view.type}")
            return
        variables.append(b.fresh(INDEX))
        b.line(f"affine.for {variables[-1]} = 0 to {view.shape[len(variables) - 1]} {{")
        with b.region():
            fill(b.op("arith.addi", b.op("arith.muli", position, b.constant(INDEX, 7)), variables[-1]))

    fill(b.constant(INDEX, 0))
    b.views.append(view)


def derive(b: Builder, source: View, view: View, text: str) -> None:
    b.line(f"{view.name} = memref.{text} : {source.type} {'into' if '_shape' in text else 'to'} {view.type}")
    b.views.append(view)


def subview(b: Builder, source: View) -> None:
    steps = [b.rng.choice([1, 1, 2]) for _ in source.shape]
    sizes = [b.rng.randint(1, (size - 1) // step + 1) for size, step in zip(source.shape, steps, strict=True)]
    rooms = [whole - (size - 1) * step for whole, size, step in zip(source.shape, sizes, steps, strict=True)]
    starts, strides = [b.rng.randrange(room) for room in rooms], strides_of(source)
    offset = source.offset
    if offset is not None:
        offset += sum(start * stride for start, stride in zip(starts, strides, strict=True))
    written: list[object] = [*starts]
    if b.chance(0.3):
        written[0], offset = b.below(rooms[0]), None
    dropped = int(len(sizes) > 1 and sizes[0] == 1 and sizes[1] > 1)
    scaled = tuple(stride * step for stride, step in zip(strides, steps, strict=True))
    view = View(b.name(), source.element, tuple(sizes[dropped:]), scaled[dropped:], offset)
    derive(b, source, view, f"subview {source.name}[{listed(written)}] {sizes} {steps}")


def reshape(b: Builder, source: View) -> None:
    size, name = math.prod(source.shape), b.name()
    if source.strides is not None or size < 8 or size % 2:
        return
    if b.chance(0.3):
        offset = b.rng.randint(0, 2)
        view = View(name, source.element, (2, 2), (3, 1), offset)
        derive(b, source, view, f"reinterpret_cast {source.name} to offset: [{offset}], sizes: [2, 2], strides: [3, 1]")
    elif len(source.shape) == 2:
        derive(b, source, View(name, source.element, (size,)), f"collapse_shape {source.name} [[0, 1]]")
    else:
        view = View(name, source.element, (2, size // 2))
        derive(b, source, view, f"expand_shape {source.name} [[0, 1]] output_shape {list(view.shape)}")


def transpose(b: Builder, source: View) -> None:
    if len(source.shape) == 2:
        view = replace(source, name=b.name(), shape=source.shape[::-1], strides=strides_of(source)[::-1])
        derive(b, source, view, f"transpose {source.name} (i, j) -> (j, i)")


def clone(b: Builder, source: View) -> None:
    # The runtime's copy of a strided view takes the size of an element from its width.
    if b.depth == 0 and Type(source.element).width % 8 == 0:
        view = View(b.name(), source.element, source.shape)
        b.line(f"{view.name} = memref.alloc() : {view.type}")
        b.line(f"memref.copy {source.name}, {view.name} : {source.type} to {view.type}")
        b.views.append(view)


def cell(b: Builder, view: View) -> str:
    indices = [b.below(size) if b.chance(0.6) else b.constant(INDEX, b.rng.randrange(size)) for size in view.shape]
    return f"{view.name}[{listed(indices)}] : {view.type}"


def load(b: Builder, view: View) -> None:
    b.offer(b.emit(Type(view.element), f"memref.load {cell(b, view)}"))


def store(b: Builder, view: View) -> None:
    b.line(f"memref.store {b.pick(Type(view.element))}, {cell(b, view)}")


def checksum(b: Builder, view: View) -> Value:
    """A number that depends on every cell."""
    word = Type("i64")

    def nest(initial: Value, variables: list[Value]) -> Value:
        if len(variables) == len(view.shape):
            value = b.emit(Type(view.element), f"affine.load {view.name}[{listed(variables)}] : {view.type}")
            if value.type.is_float:
                value = b.cast("arith.bitcast", without_nan(b, value), f"i{value.type.width}")
            return b.op("arith.addi", b.op("arith.muli", initial, b.constant(word, 31)), resized(b, value, "i64", True))
        variable, partial, size = b.fresh(INDEX), b.fresh(word), view.shape[len(variables)]
        result = b.emit(word, f"affine.for {variable} = 0 to {size} iter_args({partial} = {initial}) -> i64 {{")
        with b.region():
            b.line(f"affine.yield {nest(partial, [*variables, variable])} : i64")
        return result

    return nest(b.constant(word, 0), [])


def on_a_view(action: Callable[[Builder, View], None]) -> Callable[[Builder], None]:
    def statement(b: Builder) -> None:
        if b.views:
            action(b, b.views[-1] if b.chance(0.5) else b.rng.choice(b.views))

    return statement


MEMREF_STATEMENTS = (allocate, *map(on_a_view, (subview, subview, reshape, transpose, clone, load, load, store, store)))
