"""Random uses of each TOSA op, with small operands that keep the specification's REQUIREs."""

import math
import random
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

Number = int | float
Shape = Sequence[int]


@dataclass(frozen=True)
class Tensor:
    shape: Shape
    element: str

    def __str__(self) -> str:
        return f"tensor<{''.join(f'{size}x' for size in self.shape)}{self.element}>"

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    @property
    def width(self) -> int:
        return int(self.element.lstrip("bfiu"))

    @property
    def is_float(self) -> bool:
        return "f" in self.element

    def bits(self, number: Number) -> int:
        if not self.is_float:
            return int(number) % (1 << self.width)
        packed = int.from_bytes(struct.pack("<e" if self.element == "f16" else "<f", number), "little")
        return packed >> 16 if self.element == "bf16" else packed

    def dense(self, bits: Sequence[int]) -> str:
        def nested(shape: Shape, words: Sequence[int]) -> str:
            if not shape:
                return f"0x{words[0]:0{self.width // 4}X}" if self.is_float else str(words[0])
            step = len(words) // shape[0]
            return f"[{', '.join(nested(shape[1:], words[at : at + step]) for at in range(0, len(words), step))}]"

        return f"dense<{nested(self.shape, bits)}> : {self}"

    def constant(self, bits: Sequence[int]) -> str:
        return f'"tosa.const"() {{values = {self.dense(bits)}}} : () -> {self}'


@dataclass(frozen=True)
class Operand:
    type: str
    definition: str
    is_input: bool
    """Whether it may as well be an argument."""


@dataclass
class Use:
    """One op with its operands."""

    rng: random.Random
    op: str
    operands: list[Operand] = field(default_factory=list)
    attributes: dict[str, str] = field(default_factory=dict)
    result: Tensor = Tensor((), "i1")

    def sizes(self, rank: int, greatest: int = 3) -> list[int]:
        return [self.rng.randint(1, greatest) for _ in range(rank)]

    def add(self, tensor: Tensor, numbers: Sequence[Number], is_input: bool = False) -> None:
        self.operands.append(Operand(str(tensor), tensor.constant([*map(tensor.bits, numbers)]), is_input))

    def input(self, shape: Shape, element: str, limits: tuple[Number, Number] | None = None) -> None:
        tensor = Tensor(shape, element)
        half = 1 << (min(tensor.width, 16) - 1)
        low, high = limits or ((-4, 4) if tensor.is_float else (-half, half - 1))
        draw = self.rng.uniform if tensor.is_float else lambda low, high: self.rng.randint(int(low), int(high))
        self.add(tensor, [draw(low, high) for _ in range(tensor.count)], is_input=True)

    def zero_point(self, element: str) -> None:
        self.add(Tensor([1], element), [self.rng.randint(-128, 127) if element == "i8" else 0])

    def shape(self, numbers: Shape) -> None:
        values, kind = f"dense<{list(numbers)}> : tensor<{len(numbers)}xindex>", f"!tosa.shape<{len(numbers)}>"
        self.operands.append(Operand(kind, f"tosa.const_shape {{values = {values}}} : () -> {kind}", is_input=False))

    def arrays(self, **arrays: Shape) -> None:
        self.attributes.update({name: f"array<i64: {', '.join(map(str, each))}>" for name, each in arrays.items()})

    def axis(self, rank: int) -> int:
        axis = self.rng.randrange(rank)
        self.attributes["axis"] = f"{axis} : i32"
        return axis

    def flag(self, name: str) -> bool:
        value = self.rng.random() < 1 / 2
        self.attributes[name] = str(value).lower()
        return value

    def function(self, name: str, is_closed: bool) -> str:
        names = [f"%v{position}" for position in range(len(self.operands))]
        pairs = [*zip(names, self.operands, strict=True)]
        arguments = [f"{name}: {each.type}" for name, each in pairs if each.is_input and not is_closed]
        lines = [f"{name} = {each.definition}" for name, each in pairs if is_closed or not each.is_input]
        attributes = ", ".join(f"{key} = {value}" for key, value in self.attributes.items())
        types = ", ".join(each.type for each in self.operands)
        lines.append(f'%r = "tosa.{self.op}"({", ".join(names)}) {{{attributes}}} : ({types}) -> {self.result}')
        body = "".join(f"  {line}\n" for line in [*lines, f"return %r : {self.result}"])
        return f"func.func @{name}({', '.join(arguments)}) -> {self.result} {{\n{body}}}\n"


Builder = Callable[[Use, str], Tensor]
BUILDERS: dict[str, tuple[Builder, list[str]]] = {}


def builds(ops: str, elements: str) -> Callable[[Builder], Builder]:
    def register(builder: Builder) -> Builder:
        BUILDERS.update({op: (builder, elements.split()) for op in ops.split()})
        return builder

    return register


def broadcast(use: Use, elements: Sequence[str], last: tuple[Number, Number] | None = None) -> list[int]:
    """`last` limits the last operand. Gives the result's shape."""
    shape = use.sizes(use.rng.randint(1, 3))
    shapes = [[use.rng.choice([size, size, 1]) for size in shape] for _ in elements]
    for position, (own, element) in enumerate(zip(shapes, elements, strict=True), start=1):
        use.input(own, element, last if position == len(elements) else None)
    return [max(sizes) for sizes in zip(*shapes, strict=True)]


def with_nans(use: Use, element: str) -> None:
    """Puts a NaN in place of the first element of the first operand, half of the time."""
    use.attributes["nan_mode"] = f"#tosa.nan_mode<{use.rng.choice(['PROPAGATE', 'IGNORE'])}>"
    if element == "f32" and use.op != "max_pool2d" and use.rng.random() < 1 / 2:
        first = use.operands[0]
        head, tail = first.definition.split("0x", 1)
        use.operands[0] = Operand(first.type, f"{head}0x7FC00000{tail[8:]}", is_input=True)


@builds("abs negate", "i32 f32 i8")
@builds("bitwise_not", "i8 i32")
@builds("clz", "i32")
@builds("logical_not", "i1")
@builds("ceil floor exp log sin cos tanh sigmoid reciprocal rsqrt", "f32")
@builds("identity", "i8 f16")
def unary(use: Use, element: str) -> Tensor:
    shape = use.sizes(2)
    limits = {"log": (0.1, 9), "rsqrt": (0.1, 9), "abs": (-127, 127)}.get(use.op)
    use.input(shape, element, limits)
    for _ in range(2 if use.op == "negate" else 0):
        use.zero_point(element)
    return Tensor(shape, element)


@builds("add sub maximum minimum equal greater greater_equal", "i32 f32")
@builds("bitwise_and bitwise_or bitwise_xor logical_left_shift logical_right_shift", "i8 i16 i32")
@builds("arithmetic_right_shift", "i8 i32")
@builds("logical_and logical_or logical_xor", "i1")
@builds("intdiv", "i32")
def binary(use: Use, element: str) -> Tensor:
    limits = (0, Tensor([], element).width - 1) if "shift" in use.op else (1, 99) if use.op == "intdiv" else None
    shape = broadcast(use, [element] * 2, limits)
    if use.op == "arithmetic_right_shift":
        use.flag("round")
    elif use.op.endswith("imum"):
        with_nans(use, element)
    return Tensor(shape, "i1" if "equal" in use.op or use.op == "greater" else element)


@builds("pow", "f32")
def power(use: Use, element: str) -> Tensor:
    shape = use.sizes(2)
    use.input(shape, element, (0.1, 5))
    use.input(shape, element)
    return Tensor(shape, element)


@builds("mul", "i32 i8 f32 i16")
def product(use: Use, element: str) -> Tensor:
    shape = broadcast(use, [element] * 2)
    use.add(Tensor([1], "i8"), [use.rng.choice([0, 1, 7, 31]) if element == "i32" else 0])
    return Tensor(shape, element if element == "f32" else "i32")


@builds("select", "i8 f32")
def select(use: Use, element: str) -> Tensor:
    return Tensor(broadcast(use, ["i1", element, element]), element)


@builds("clamp", "i8 f32 i16")
def clamp(use: Use, element: str) -> Tensor:
    shape, (low, high) = use.sizes(2), (("-1.5", "2.0") if element == "f32" else ("-50", "77"))
    use.input(shape, element)
    use.attributes.update(min_val=f"{low} : {element}", max_val=f"{high} : {element}")
    with_nans(use, element)
    return Tensor(shape, element)


@builds("cast", "f32:i8 i32:i8 f32:i32 i8:f32 f32:f16 i16:i1 i1:i32 i8:i32 f16:i32 f16:f32 i32:bf16 f32:i16")
def cast(use: Use, elements: str) -> Tensor:
    (source, target), shape = elements.split(":"), use.sizes(2)
    use.input(shape, source, (-300, 300) if "f" in source else None)
    return Tensor(shape, target)


@builds("rescale", "i32:i8 i8:i32 i8:i8 i16:i8 i48:i16 i8:i16")
def rescale(use: Use, elements: str) -> Tensor:
    (source, target), shape, rng = elements.split(":"), use.sizes(2), use.rng
    use.input(shape, source)
    count, width = shape[-1] if use.flag("per_channel") else 1, 16 if source == "i48" else rng.choice([16, 32, 32])
    use.add(Tensor([count], f"i{width}"), [rng.randrange(1 << (width - 2), 1 << (width - 1)) for _ in range(count)])
    use.add(Tensor([count], "i8"), [width + rng.randint(-1, 8) for _ in range(count)])
    use.zero_point(source)
    use.zero_point(target)
    unsigned = rng.choice(["", "input", "output"]) if elements == "i8:i8" else ""
    use.attributes.update({f"{end}_unsigned": str(end == unsigned).lower() for end in ("input", "output")})
    mode = rng.choice(["SINGLE", "DOUBLE"]) if width == 32 else "SINGLE"
    use.attributes.update(scale32=str(width == 32).lower(), rounding_mode=f"#tosa.rounding_mode<{mode}_ROUND>")
    return Tensor(shape, target)


@builds("table", "i8 i16")
def table(use: Use, element: str) -> Tensor:
    shape = use.sizes(2)
    use.input(shape, element)
    use.input([256 if element == "i8" else 513], element, None if element == "i8" else (-16000, 16000))
    return Tensor(shape, "i8" if element == "i8" else "i32")


@builds("reduce_sum reduce_max reduce_min argmax", "i32 f32")
@builds("reduce_product", "f32")
@builds("reduce_all reduce_any", "i1")
def reduction(use: Use, element: str) -> Tensor:
    shape = use.sizes(use.rng.randint(1, 3), 4)
    axis = use.axis(len(shape))
    use.input(shape, element)
    if use.op in ("reduce_max", "reduce_min", "argmax"):
        with_nans(use, element)
    kept = [] if use.op == "argmax" else [1]
    return Tensor([*shape[:axis], *kept, *shape[axis + 1 :]], "i32" if use.op == "argmax" else element)


@builds("reshape transpose reverse tile slice pad concat", "i8 f32")
def layout(use: Use, element: str) -> Tensor:
    rng, shape = use.rng, use.sizes(3)
    use.input(shape, element)
    order, more = rng.sample(range(3), 3), use.sizes(3, 2)
    match use.op:
        case "reshape":
            shape = [shape[order[0]], shape[order[1]] * shape[order[2]]]
            use.shape(shape)
        case "transpose":
            use.attributes["perms"], shape = f"array<i32: {str(order)[1:-1]}>", [shape[axis] for axis in order]
        case "reverse":
            use.axis(3)
        case "tile":
            use.shape(more)
            shape = [size * times for size, times in zip(shape, more, strict=True)]
        case "slice":
            start = [rng.randrange(size) for size in shape]
            shape = [rng.randint(1, size - first) for size, first in zip(shape, start, strict=True)]
            use.shape(start)
            use.shape(shape)
        case "pad":
            padding = [rng.randint(0, 1) for _ in range(6)]
            use.shape(padding)
            use.add(Tensor([1], element), [7])
            shape = [size + sum(padding[2 * axis : 2 * axis + 2]) for axis, size in enumerate(shape)]
        case _:
            axis = use.axis(3)
            for size in more[:2]:
                use.input([*shape[:axis], size, *shape[axis + 1 :]], element)
            shape = [*shape[:axis], shape[axis] + sum(more[:2]), *shape[axis + 1 :]]
    return Tensor(shape, element)


@builds("gather scatter", "i8 f32")
def indexed(use: Use, element: str) -> Tensor:
    (batches, count, channels), rows = use.sizes(3), 4
    use.input([batches, rows, channels], element)
    chosen = [row for _ in range(batches) for row in use.rng.sample(range(rows), count)]
    use.add(Tensor([batches, count], "i32"), chosen, is_input=True)
    if use.op == "scatter":
        use.input([batches, count, channels], element)
    return Tensor([batches, rows if use.op == "scatter" else count, channels], element)


def accumulator(element: str) -> str:
    return "i32" if element == "i8" else "f32"


@builds("matmul", "i8 f32")
def matmul(use: Use, element: str) -> Tensor:
    batches, rows, depth, columns = use.sizes(4)
    use.input([batches, rows, depth], element)
    use.input([batches, depth, columns], element)
    use.zero_point(element)
    use.zero_point(element)
    return Tensor([batches, rows, columns], accumulator(element))


def slide(use: Use, kernel: Shape, dilation: Shape) -> tuple[list[int], list[int]]:
    """Sets the strides and the padding. Gives the sizes of the input and of the result."""
    places, strides = use.sizes(len(kernel)), use.sizes(len(kernel), 2)
    sizes, padding = list[int](), list[int]()
    for length, spacing, count, stride in zip(kernel, dilation, places, strides, strict=True):
        span = (count - 1) * stride + (length - 1) * spacing + 1
        low = use.rng.randrange(length)
        high = use.rng.randrange(min(length, span - low))
        sizes.append(span - low - high)
        padding += [low, high]
    use.arrays(pad=padding, stride=strides)
    return sizes, places


def weighted(use: Use, element: str, shapes: Sequence[Shape], places: Shape, channels: int) -> Tensor:
    """`shapes` are those of the input and of the weights."""
    result = "i32" if element == "i8" else element
    use.input(shapes[0], element)
    use.input(shapes[1], element)
    use.input([use.rng.choice([1, channels, channels])], result)
    use.zero_point(element)
    use.zero_point(element)
    use.attributes["acc_type"] = accumulator(element)
    use.flag("local_bound")
    return Tensor([shapes[0][0], *places, channels], result)


@builds("conv2d conv3d depthwise_conv2d", "i8 f32 f16")
def convolution(use: Use, element: str) -> Tensor:
    rank = 3 if use.op == "conv3d" else 2
    (batches, depth, channels), kernel, dilation = use.sizes(3, 2), use.sizes(rank, 5 - rank), use.sizes(rank, 2)
    use.arrays(dilation=dilation)
    sizes, places = slide(use, kernel, dilation)
    if use.op == "depthwise_conv2d":
        return weighted(use, element, [[batches, *sizes, depth], [*kernel, depth, channels]], places, depth * channels)
    return weighted(use, element, [[batches, *sizes, depth], [channels, *kernel, depth]], places, channels)


@builds("transpose_conv2d", "i8 f32")
def transposed_convolution(use: Use, element: str) -> Tensor:
    (depth, channels), kernel, sizes, strides = use.sizes(2, 2), use.sizes(2), use.sizes(2), use.sizes(2, 2)
    margins = [(use.rng.randint(1 - length, 1), use.rng.randint(0, 1)) for length in kernel]
    use.arrays(out_pad=[margin for pair in margins for margin in pair], stride=strides)
    places = [(sizes[axis] - 1) * strides[axis] + sum(margins[axis]) + kernel[axis] for axis in range(2)]
    return weighted(use, element, [[1, *sizes, depth], [channels, *kernel, depth]], places, channels)


@builds("avg_pool2d max_pool2d", "i8 f32")
def pooling(use: Use, element: str) -> Tensor:
    kernel, (channels,) = use.sizes(2), use.sizes(1, 2)
    use.arrays(kernel=kernel)
    sizes, places = slide(use, kernel, [1, 1])
    use.input([1, *sizes, channels], element)
    if use.op == "max_pool2d":
        with_nans(use, element)
    else:
        use.zero_point(element)
        use.zero_point(element)
        use.attributes["acc_type"] = accumulator(element)
    return Tensor([1, *places, channels], element)


@builds("resize", "i8:NEAREST_NEIGHBOR f32:BILINEAR i8:BILINEAR f32:NEAREST_NEIGHBOR")
def resize(use: Use, kind: str) -> Tensor:
    (element, mode), sizes, places = kind.split(":"), use.sizes(2), use.sizes(2, 5)
    use.input([1, *sizes, 2], element)
    numerators, denominators = [use.rng.choice([2, 3, 4]) for _ in sizes], use.sizes(2, 2)
    offsets = [use.rng.randint(0 if kind == "i8:BILINEAR" else -1, 1) for _ in sizes]
    borders = []
    for axis, (size, numerator, denominator) in enumerate(zip(sizes, numerators, denominators, strict=True)):
        places[axis] = min(places[axis], (size * numerator - 1 - offsets[axis]) // denominator + 1)
        borders.append((places[axis] - 1) * denominator + offsets[axis] - (size - 1) * numerator)
    use.shape([numerators[0], denominators[0], numerators[1], denominators[1]])
    use.shape(offsets)
    use.shape(borders)
    use.attributes["mode"] = f"#tosa.resize_mode<{mode}>"
    return Tensor([1, *places, 2], "i32" if kind == "i8:BILINEAR" else element)


def generate(op: str, turn: int) -> Use:
    """Each turn takes the op's next element type."""
    builder, elements = BUILDERS[op]
    use = Use(random.Random(f"{op} {turn}"), op)
    use.result = builder(use, elements[turn % len(elements)])
    return use
