"""Closed random programs on tensors of `i32`. Old values stay in use, so that an update in place would show."""

import itertools
import math
import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from .programs_builder import listed

MAX_ELEMENTS = 24
MAX_DEPTH = 2


def type_of(sizes: Sequence[int | str], element: str = "i32") -> str:
    return f"tensor<{'x'.join(map(str, [*sizes, element]))}>"


@dataclass(frozen=True)
class Tensor:
    name: str
    shape: tuple[int, ...]

    def __str__(self) -> str:
        return self.name

    @property
    def type(self) -> str:
        return type_of(self.shape)


@dataclass(frozen=True)
class Window:
    text: str
    shape: tuple[int, ...]


class Writer:
    def __init__(self, seed: int) -> None:
        self.rng, self.lines, self.names, self.depth = random.Random(seed), list[str](), 0, 0
        self.tensors = list[Tensor]()
        self.counters = list[tuple[str, int]]()
        """The indices of the loops around, each with its trip count."""

    def name(self) -> str:
        self.names += 1
        return f"%v{self.names}"

    def emit(self, text: str) -> str:
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def tensor(self, shape: Sequence[int], text: str) -> Tensor:
        """`{}` in the text is the type."""
        return self.offer(self.emit(text.replace("{}", type_of(shape))), shape)

    def offer(self, name: str, shape: Sequence[int]) -> Tensor:
        self.tensors.append(Tensor(name, tuple(shape)))
        return self.tensors[-1]

    @contextmanager
    def region(self, end: str = "}") -> Iterator[None]:
        tensors, counters, self.depth = [*self.tensors], [*self.counters], self.depth + 1
        yield
        self.tensors, self.counters, self.depth = tensors, counters, self.depth - 1
        self.lines.append(end)

    def index(self, number: int) -> str:
        return self.emit(f"arith.constant {number} : index")

    def below(self, limit: int) -> str:
        counters = [name for name, count in self.counters if count <= limit]
        if counters and self.rng.random() < 0.7:
            return self.rng.choice(counters)
        return self.index(self.rng.randrange(limit))

    def shape(self) -> tuple[int, ...]:
        return tuple(
            self.rng.randint(1, limit) for limit in self.rng.choice([(), (6,), (6,), (4, 4), (4, 4), (2, 3, 4)])
        )

    def any(self) -> Tensor:
        return self.rng.choice(self.tensors[-3:] if self.rng.random() < 0.6 else self.tensors)

    def of_shape(self, shape: Sequence[int]) -> Tensor:
        known = [tensor for tensor in self.tensors if tensor.shape == tuple(shape)]
        if known and self.rng.random() < 0.85:
            return known[-1] if self.rng.random() < 0.6 else self.rng.choice(known)
        return self.fresh(shape)

    def scalar(self) -> str:
        if not self.tensors or self.rng.random() < 0.4:
            return self.emit(f"arith.constant {self.rng.randrange(-99, 99)} : i32")
        source = self.any()
        return self.emit(
            f"tensor.extract {source}[{listed([self.below(size) for size in source.shape])}] : {source.type}"
        )

    def condition(self) -> str:
        return self.emit(f"arith.cmpi slt, {self.scalar()}, {self.scalar()} : i32")

    def fresh(self, shape: Sequence[int]) -> Tensor:
        kind, count = self.rng.randrange(4), math.prod(shape)
        if kind == 0:
            return self.tensor(shape, f"tensor.splat {self.scalar()} : {{}}")
        if kind == 1:
            scalars = [self.scalar() for _ in range(3)]
            return self.tensor(shape, f"tensor.from_elements {listed(self.rng.choices(scalars, k=count))} : {{}}")
        if kind == 2 and shape:
            return self.with_region(shape, "tensor.generate", type_of(shape))
        return self.tensor(shape, f'arith.constant dense<"0x{self.rng.randbytes(4 * count).hex()}"> : {{}}')

    def with_region(self, shape: Sequence[int], head: str, types: str) -> Tensor:
        """An op whose region gives an element from its indices."""
        value, indices = self.scalar(), [self.name() for _ in shape]
        name = self.emit(f"{head} {{")
        with self.region(f"}} : {types}"):
            self.lines.append(f"^bb0({listed([f'{index}: index' for index in indices])}):")
            for index in indices if self.rng.random() < 0.6 else []:
                word = self.emit(f"arith.index_cast {index} : index to i32")
                value = self.emit(f"arith.addi {self.emit(f'arith.addi {value}, {value} : i32')}, {word} : i32")
            self.lines.append(f"tensor.yield {value} : i32")
        return self.offer(name, shape)

    def window(self, shape: Sequence[int], first: str = "") -> Window:
        """With `first`, it has just that element of the first axis."""
        offsets, sizes, steps = list[str](), list[int](), list[str]()
        # Upstream goes by the strides to tell which axes were dropped, and goes wrong unless the steps are 1.
        drops_axes = self.rng.random() < 0.4
        for extent in shape:
            step = 1 if drops_axes else self.rng.choice([1, 2])
            sizes.append(self.rng.randint(1, (extent - 1) // step + 1))
            offsets.append(self.below(extent - (sizes[-1] - 1) * step))
            steps.append(str(step) if drops_axes or self.rng.random() < 0.6 else self.index(step))
        if first:
            offsets[0], sizes[0] = first, 1
        kept = tuple(size for size in sizes if size > 1 or not drops_axes or self.rng.random() < 0.3)
        return Window(f"[{listed(offsets)}] [{listed(sizes)}] [{listed(steps)}]", kept)

    def slice(self, whole: Tensor, window: Window) -> Tensor:
        return self.tensor(window.shape, f"tensor.extract_slice {whole}{window.text} : {whole.type} to {{}}")

    def statements(self, count: int, target: Tensor | None = None) -> None:
        """With a target, most of them update the last tensor of its shape."""
        for _ in range(count):
            is_aimed = target is not None and self.rng.random() < 0.8
            source = self.of_shape(target.shape) if target and is_aimed else self.any()
            nested = CONTROL if self.depth < MAX_DEPTH else []
            self.rng.choice([*UPDATES, *nested] if is_aimed else [*UPDATES, *nested, *SHAPES])(self, source)


def insert(w: Writer, source: Tensor) -> None:
    indices = listed([w.below(size) for size in source.shape])
    w.tensor(source.shape, f"tensor.insert {w.scalar()} into {source}[{indices}] : {{}}")


def insert_slice(w: Writer, whole: Tensor) -> None:
    """Often of a slice that was taken from there and updated, as in tiled code."""
    if not whole.shape:
        return
    window = w.window(whole.shape)
    if w.rng.random() < 0.7:
        w.statements(w.rng.randint(0, 2 if w.depth < MAX_DEPTH else 1), w.slice(whole, window))
    part = w.of_shape(window.shape)
    w.tensor(whole.shape, f"tensor.insert_slice {part} into {whole}{window.text} : {part.type} into {{}}")


def select(w: Writer, source: Tensor) -> None:
    w.tensor(source.shape, f"arith.select {w.condition()}, {source}, {w.of_shape(source.shape)} : {{}}")


def arithmetic(w: Writer, source: Tensor) -> None:
    name = w.rng.choice(["addi", "subi", "xori", "maxsi"])
    w.tensor(source.shape, f"arith.{name} {source}, {w.of_shape(source.shape)} : {{}}")


def cast(w: Writer, source: Tensor) -> None:
    dynamic = type_of(["?"] * len(source.shape))
    hidden = w.emit(f"tensor.cast {source} : {source.type} to {dynamic}")
    w.tensor(source.shape, f"tensor.cast {hidden} : {dynamic} to {{}}")


def extract_slice(w: Writer, whole: Tensor) -> None:
    if whole.shape:
        w.slice(whole, w.window(whole.shape))


def pad(w: Writer, source: Tensor) -> None:
    low, high = ([w.rng.randrange(2) for _ in source.shape] for _ in range(2))
    shape = [sum(sizes) for sizes in zip(low, source.shape, high, strict=True)]
    if shape and math.prod(shape) <= MAX_ELEMENTS:
        head = f"tensor.pad {source} low[{listed(low)}] high[{listed(high)}]"
        w.with_region(shape, head, f"{source.type} to {type_of(shape)}")


def concat(w: Writer, source: Tensor) -> None:
    if source.shape and 2 * math.prod(source.shape) <= MAX_ELEMENTS:
        axis, shape = w.rng.randrange(len(source.shape)), [*source.shape]
        shape[axis] = w.rng.randint(1, shape[axis])
        other = w.of_shape(shape)
        shape[axis] += source.shape[axis]
        w.tensor(shape, f"tensor.concat dim({axis}) {source}, {other} : ({source.type}, {other.type}) -> {{}}")


def regroup(w: Writer, source: Tensor) -> None:
    """Merges two axes, or splits one."""
    if not (shape := [*source.shape]):
        return
    merges = len(shape) > 2 or (len(shape) == 2 and w.rng.random() < 0.5)
    axis = w.rng.randrange(len(shape) - merges)
    groups = [[own + (own > axis)] for own in range(len(shape) - merges)]
    groups[axis].append(axis + 1)
    if merges:
        shape[axis : axis + 2] = [shape[axis] * shape[axis + 1]]
        w.tensor(shape, f"tensor.collapse_shape {source} {groups} : {source.type} into {{}}")
    else:
        factor = w.rng.choice([factor for factor in range(1, shape[axis] + 1) if shape[axis] % factor == 0])
        shape[axis : axis + 1] = [factor, shape[axis] // factor]
        w.tensor(shape, f"tensor.expand_shape {source} {groups} output_shape {shape} : {source.type} into {{}}")


def reshape(w: Writer, source: Tensor) -> None:
    if shape := w.rng.sample(source.shape, len(source.shape)):
        listing = type_of([len(shape)], "index")
        sizes = w.emit(f"tensor.from_elements {listed([w.index(size) for size in shape])} : {listing}")
        w.tensor(shape, f"tensor.reshape {source}({sizes}) : ({source.type}, {listing}) -> {{}}")


def branch(w: Writer, source: Tensor) -> None:
    name = w.emit(f"scf.if {w.condition()} -> {source.type} {{")
    for end in ("} else {", "}"):
        with w.region(end):
            w.statements(w.rng.randrange(3), source)
            w.lines.append(f"scf.yield {w.of_shape(source.shape)} : {source.type}")
    w.offer(name, source.shape)


def loop(w: Writer, source: Tensor) -> None:
    first, count = [source, w.any()][: w.rng.randint(1, 2)], w.rng.randint(1, 3)
    counter, carried, results = w.name(), [w.name() for _ in first], [w.name() for _ in first]
    bounds, types = f"{w.index(0)} to {w.index(count)} step {w.index(1)}", listed([each.type for each in first])
    arguments = listed([f"{name} = {each}" for name, each in zip(carried, first, strict=True)])
    w.lines.append(f"{listed(results)} = scf.for {counter} = {bounds} iter_args({arguments}) -> ({types}) {{")
    with w.region():
        w.counters.append((counter, count))
        inner = [w.offer(name, each.shape) for name, each in zip(carried, first, strict=True)]
        w.statements(w.rng.randint(1, 3), inner[0])
        yielded = [w.of_shape(each.shape) for each in first]
        # Upstream gives one buffer to both results of a tensor that is yielded twice.
        if yielded[1:] == yielded[:1]:
            yielded[1] = w.fresh(yielded[1].shape)
        w.lines.append(f"scf.yield {listed(yielded)} : {types}")
    for name, each in zip(results, first, strict=True):
        w.offer(name, each.shape)


def forall(w: Writer, source: Tensor) -> None:
    if not source.shape:
        return
    count, counter, shared = w.rng.randint(1, source.shape[0]), w.name(), Tensor(w.name(), source.shape)
    name = w.emit(f"scf.forall ({counter}) in ({count}) shared_outs({shared} = {source}) -> {source.type} {{")
    with w.region():
        w.counters.append((counter, count))
        window = w.window(source.shape, counter)
        w.statements(w.rng.randint(1, 2), w.slice(shared, window))
        part = w.of_shape(window.shape)
        insertion = f"tensor.parallel_insert_slice {part} into {shared}{window.text} : {part.type} into {source.type}"
        w.lines.append(f"scf.forall.in_parallel {{ {insertion} }}")
    w.offer(name, source.shape)


Statement = Callable[[Writer, Tensor], None]
UPDATES: list[Statement] = [insert, insert, insert, insert_slice, insert_slice, select, arithmetic, cast]
SHAPES: list[Statement] = [extract_slice, pad, concat, regroup, regroup, reshape]
CONTROL: list[Statement] = [branch, loop, loop, forall]


def generate(seed: int, name: str) -> tuple[str, int]:
    """A function that returns the elements of some of its tensors, and how many those are."""
    w, results = Writer(seed), list[str]()
    for _ in range(2):
        w.fresh(w.shape())
    w.statements(w.rng.randint(3, 7))
    for tensor in dict.fromkeys([w.tensors[-1], w.any(), w.rng.choice(w.tensors)]):
        for position in itertools.product(*map(range, tensor.shape)):
            indices = listed([w.index(index) for index in position])
            results.append(w.emit(f"tensor.extract {tensor}[{indices}] : {tensor.type}"))
    types = listed(["i32"] * len(results))
    lines = [f"func.func @{name}() -> ({types}) {{", *w.lines, f"return {listed(results)} : {types}", "}\n"]
    return "\n".join(lines), len(results)
