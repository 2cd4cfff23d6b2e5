"""Closed programs of one op of `linalg` each, on tensors or on memrefs."""

import itertools
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

from .programs_builder import INDEX, Builder, Type, Value, listed

Case = Callable[[Builder], list[Value]]

# The axes of each operand, the output last. A scalar is `-`.
PRODUCTS = {
    "dot": "k k ",
    "matvec": "mk k m",
    "vecmat": "k kn n",
    "matmul": "mk kn mn",
    "quantized_matmul": "mk kn - - mn",
    "batch_matvec": "bmk bk bm",
    "batch_vecmat": "bk bkn bn",
    "batch_matmul": "bmk bkn bmn",
    "quantized_batch_matmul": "bmk bkn - - bmn",
    "batch_reduce_matmul": "bmk bkn mn",
    "mmt4d": "mkac nkdc mnad",
    "batch_mmt4d": "bmkac bnkdc bmnad",
}
WINDOWS = """conv_1d conv_2d conv_3d conv_1d_ncw_fcw conv_1d_nwc_wcf conv_2d_nchw_fchw conv_2d_nchw_fchw_q
    conv_2d_ngchw_fgchw conv_2d_ngchw_gfchw conv_2d_ngchw_gfchw_q conv_2d_nhwc_fhwc conv_2d_nhwc_fhwc_q
    conv_2d_nhwc_hwcf conv_2d_nhwc_hwcf_q conv_2d_nhwgc_gfhwc conv_2d_nhwgc_gfhwc_q conv_3d_ncdhw_fcdhw
    conv_3d_ndhwc_dhwcf conv_3d_ndhwc_dhwcf_q depthwise_conv_1d_ncw_cw depthwise_conv_1d_nwc_wc
    depthwise_conv_1d_nwc_wcm depthwise_conv_2d_nchw_chw depthwise_conv_2d_nhwc_hwc depthwise_conv_2d_nhwc_hwc_q
    depthwise_conv_2d_nhwc_hwcm depthwise_conv_2d_nhwc_hwcm_q depthwise_conv_3d_ncdhw_cdhw
    depthwise_conv_3d_ndhwc_dhwc depthwise_conv_3d_ndhwc_dhwcm pooling_nchw_max pooling_nchw_sum pooling_ncw_max
    pooling_ncw_sum pooling_ndhwc_max pooling_ndhwc_min pooling_ndhwc_sum pooling_nhwc_max pooling_nhwc_max_unsigned
    pooling_nhwc_min pooling_nhwc_min_unsigned pooling_nhwc_sum pooling_nwc_max pooling_nwc_max_unsigned
    pooling_nwc_min pooling_nwc_min_unsigned pooling_nwc_sum"""
UNARY = "abs ceil floor negf reciprocal round square sqrt rsqrt exp log tanh erf"
BINARY = "add sub mul div div_unsigned max min powf"
INEXACT = ("rsqrt", "exp", "log", "tanh", "erf", "powf", "softmax")


@dataclass(frozen=True)
class Operand:
    name: str
    type: str
    element: str
    shape: tuple[int, ...] = ()


def numbers(b: Builder, type: Type) -> Value:
    """None is zero or -1, so each may divide. Floats are positive, and finite."""

    def one() -> int:
        return type.encode(b.rng.uniform(0.25, 4)) if type.is_float else b.rng.choice([-1, 1]) * b.rng.randint(2, 120)

    return b.constant(type, *(one() for _ in range(type.lanes or 1)))


def spelt(kind: str, shape: Sequence[object], element: str) -> str:
    return f"{kind}<{'x'.join(map(str, [*shape, element]))}>"


class Operands:
    """Makes the operands of one op, which are all tensors or all memrefs."""

    def __init__(self, b: Builder, kinds: Sequence[str] = ("tensor", "memref"), may_be_dynamic: bool = True):
        self.b, self.kind, self.is_dynamic = b, b.rng.choice(kinds), may_be_dynamic and b.chance(0.3)

    def scalar(self, element: str) -> Operand:
        return Operand(numbers(self.b, Type(element)).name, element, element)

    def shaped(self, shape: Sequence[int], element: str) -> Operand:
        b, type, contents = self.b, spelt(self.kind, shape, element), numbers(self.b, Type.shaped(element, shape))
        name, origin = b.name(), listed([b.constant(INDEX, 0)] * len(shape))
        b.line(f"{name} = {'tensor.empty' if self.kind == 'tensor' else 'memref.alloc'}() : {type}")
        write = f"vector.transfer_write {contents}, {name}[{origin}] : {contents.type}, {type}"
        b.line(f"{(name := b.name())} = {write}" if self.kind == "tensor" else write)
        if self.is_dynamic:
            source, static, type = name, type, spelt(self.kind, ["?"] * len(shape), element)
            b.line(f"{(name := b.name())} = {self.kind}.cast {source} : {static} to {type}")
        return Operand(name, type, element, tuple(shape))

    def elements(self, operand: Operand) -> list[Value]:
        b, scalar, load = self.b, Type(operand.element), "tensor.extract" if self.kind == "tensor" else "memref.load"
        indices = [b.constant(INDEX, index) for index in range(max(operand.shape, default=0))]
        points = itertools.product(*(indices[:size] for size in operand.shape))
        lanes = [b.emit(scalar, f"{load} {operand.name}[{listed(point)}] : {operand.type}") for point in points]
        vector = Type(operand.element, len(lanes))
        return [b.emit(vector, f"vector.from_elements {listed(lanes)} : {vector}")]

    def written(self, text: str, output: Operand) -> list[Value]:
        name = self.b.name() if self.kind == "tensor" else output.name
        self.b.line(f"{name} = {text}" if self.kind == "tensor" else text)
        return self.elements(Operand(name, output.type, output.element, output.shape))

    def apply(self, head: str, operands: Sequence[Operand], tail: str = "", has_arrow: bool = True) -> list[Value]:
        *inputs, output = operands
        ins = f"ins({listed([each.name for each in inputs])} : {listed([each.type for each in inputs])})"
        arrow = f"-> {output.type}" if has_arrow and self.kind == "tensor" else ""
        return self.written(f"linalg.{head} {ins} outs({output.name} : {output.type}) {tail} {arrow}", output)


def elements_of_product(b: Builder, name: str) -> tuple[str, str]:
    """Of the inputs, and of the output."""
    integers = [("i8", "i32"), ("i16", "i16"), ("i32", "i8")]
    is_integer = name.endswith(("_q", "unsigned")) or name.startswith("quantized")
    return b.rng.choice(integers if is_integer else [*integers, ("f32", "f32"), ("f32", "f64"), ("i8", "f32")])


def affine_map(loops: Sequence[str], results: Sequence[str]) -> str:
    return f"affine_map<({listed(loops)}) -> ({listed(results)})>"


def product(b: Builder, name: str) -> list[Value]:
    make, (narrow, wide), attributes = Operands(b), elements_of_product(b, name), ""
    layouts = PRODUCTS.get(name, "bmk kn bmn").split(" ")
    sizes = {axis: b.rng.randint(1, 2 if "mmt4d" in name else 3) for axis in "".join(layouts)}
    if name in ("matmul", "batch_matmul", "contract"):
        # The named ops keep their batch first.
        layouts[:2] = [own[:-2] + "".join(b.rng.sample(own[-2:], 2)) for own in layouts[:2]]
        maps = listed([affine_map([axis for axis in "bmnk" if axis in sizes], layout) for layout in layouts])
        attributes = f"indexing_maps = [{maps}] {{cast = #linalg.type_fn<cast_{b.rng.choice(['', 'un'])}signed>}}"
    types = [narrow] * (len(layouts) - 1) + [wide]
    operands = [
        make.scalar("i32") if layout == "-" else make.shaped([sizes[axis] for axis in layout], element)
        for layout, element in zip(layouts, types, strict=True)
    ]
    return make.apply(f"{name} {attributes}", operands)


def window(b: Builder, name: str) -> list[Value]:
    make, (narrow, wide) = Operands(b), elements_of_product(b, name)
    is_bare = re.fullmatch(r"conv_\dd", name)
    layouts = ["dhw"[-int(name[5]) :]] * 2 if is_bare else re.sub(r".*(\dd|pooling)_", "", name).split("_")
    spatial = [axis for axis in layouts[0] if axis in "dhw"]
    image, kernel = layouts[0], "".join(spatial) if "pooling" in name else layouts[1]
    result = image.replace("c", "f") if "f" in kernel else image + "m" * ("m" in kernel)
    outer, inner = ({axis: b.rng.randint(1, 2) for axis in "ndhwcfgm"} for _ in range(2))
    strides, dilations = ({axis: 1 if is_bare else b.rng.randint(1, 3) for axis in spatial} for _ in range(2))
    reach = {axis: (outer[axis] - 1) * strides[axis] + (inner[axis] - 1) * dilations[axis] + 1 for axis in spatial}
    operands = [
        make.shaped([reach.get(axis, outer[axis]) for axis in image], narrow),
        make.shaped([(inner if axis in spatial else outer)[axis] for axis in kernel], narrow),
        *(make.scalar("i32") for _ in range(2 * name.endswith("_q"))),
        make.shaped([outer[axis] for axis in result], wide),
    ]
    steps = [("strides", strides), ("dilations", dilations)] * (not is_bare)
    attributes = listed([f"{key} = dense<{[*own.values()]}> : tensor<{len(own)}xi64>" for key, own in steps])
    return make.apply(f"{name} {{{attributes}}}", operands)


def random_shape(b: Builder, least_rank: int = 0) -> list[int]:
    return [b.rng.randint(1, 3) for _ in range(b.rng.randint(least_rank, 3))]


def pointwise(b: Builder, name: str) -> list[Value]:
    make, shape, is_unary = Operands(b), random_shape(b), name in UNARY.split()
    element = "f32" if is_unary or name == "powf" else "i16" if "unsigned" in name else b.rng.choice(["i16", "f32"])
    kind = f"{name}_signed" if name in ("max", "min") else name
    head = f"elementwise kind=#linalg.elementwise_kind<{kind}>" if b.chance(0.4) else name
    return make.apply(head, [make.shaped(shape, element) for _ in range(3 - is_unary)])


def conversion(b: Builder, name: str) -> list[Value]:
    make, shape, (narrow, wide) = Operands(b), random_shape(b), elements_of_product(b, name)
    if name == "fill":
        return make.apply(name, [make.scalar(wide), make.shaped(shape, wide)])
    cast = f"{{cast = #linalg.type_fn<cast_{b.rng.choice(['', 'un'])}signed>}}"
    return make.apply(f"copy {cast}", [make.shaped(shape, narrow), make.shaped(shape, wide)])


def random_fill(b: Builder) -> list[Value]:
    make = Operands(b)
    return make.apply("fill_rng_2d", [*map(make.scalar, ("f64", "f64", "i32")), make.shaped([2, 3], "f32")])


def along_axes(b: Builder, name: str) -> list[Value]:
    make, shape = Operands(b), random_shape(b, 1)
    order = b.rng.sample(range(len(shape)), len(shape))
    axes = sorted(order[: b.rng.randint(1, len(shape))])
    rest = [size for axis, size in enumerate(shape) if axis not in axes]
    body = "(%x: i32, %y: i32) {\n %z = arith.subi %x, %y : i32\n linalg.yield %z : i32\n}"
    shapes, head, tail = {
        "transpose": ([shape, [shape[axis] for axis in order]], "", f"permutation = {order}"),
        "broadcast": ([rest, shape], "", f"dimensions = {axes}"),
        "reduce": ([shape, rest], "", f"dimensions = {axes} {body}"),
        "map": ([shape] * 3, "{ arith.subi }", ""),
    }[name]
    return make.apply(f"{name} {head}", [make.shaped(own, "i32") for own in shapes], tail, has_arrow=False)


def generic(b: Builder) -> list[Value]:
    """Its body does not commute, so it shows the order of a reduction."""
    make, extents = Operands(b), random_shape(b, 1)
    loops = [f"d{level}" for level in range(len(extents))]
    kept = b.rng.sample(range(len(loops)), b.rng.randint(0, len(loops)))
    first, second = b.rng.choice(loops), b.rng.choice(loops)
    skewed = [f"{first} * 2 + {second}", f"({first} + {second}) floordiv 2", f"{first} mod 2", f"4 - {first}", "1"]
    maps = [loops[::-1], [b.rng.choice(skewed)], [], [loops[level] for level in kept]]
    operands = [make.shaped(extents[::-1], "i64"), make.shaped([7], "i64"), make.scalar("i64")]
    kinds = listed(['"parallel"' if level in kept else '"reduction"' for level in range(len(loops))])
    body = f"""{{ ^bb0(%x: i64, %y: i64, %z: i64, %total: i64):
        %i = linalg.index {b.rng.randrange(len(loops))} : index
        %j = arith.index_cast %i : index to i64
        %p = arith.muli {b.rng.choice(["%total", "%total", "%y"])}, %z : i64
        %q = arith.xori %p, %x : i64
        %r = arith.muli %j, %y : i64
        %s = arith.subi %q, %r : i64
        linalg.yield %s : i64 }}"""
    head = (
        f"generic {{indexing_maps = [{listed([affine_map(loops, own) for own in maps])}], iterator_types = [{kinds}]}}"
    )
    return make.apply(head, [*operands, make.shaped([extents[level] for level in kept], "i64")], body)


def softmax(b: Builder) -> list[Value]:
    make, shape = Operands(b, ["tensor"]), random_shape(b, 1)
    return make.apply(
        f"softmax dimension({b.rng.randrange(len(shape))})", [make.shaped(shape, "f32") for _ in range(2)]
    )


def packing(b: Builder, name: str) -> list[Value]:
    make, plain = (
        Operands(b, ["tensor"], may_be_dynamic=False),
        [b.rng.randint(1, 5) for _ in range(b.rng.randint(1, 2))],
    )
    order, tiled = (b.rng.sample(range(len(plain)), count) for count in (len(plain), b.rng.randint(1, len(plain))))
    tiles = {axis: b.rng.randint(1, 3) for axis in tiled}
    packed = [*(math.ceil(plain[axis] / tiles.get(axis, 1)) for axis in order), *tiles.values()]
    source, init = (make.shaped(shape, "i16") for shape in ((plain, packed) if name == "pack" else (packed, plain)))
    padding = f"padding_value({make.scalar('i16').name} : i16)" if name == "pack" else ""
    layout = f"outer_dims_perm = {order} inner_dims_pos = {tiled} inner_tiles = {[*tiles.values()]}"
    types = f"{source.type} -> {init.type}"
    return make.written(f"linalg.{name} {source.name} {padding} {layout} into {init.name} : {types}", init)


def cases(case: Callable[[Builder, str], list[Value]], names: str) -> dict[str, Case]:
    return {name: partial(lambda own, b: case(b, own), name) for name in names.split()}


LINALG_CASES: dict[str, Case] = {
    "generic": generic,
    "softmax": softmax,
    "fill_rng_2d": random_fill,
    **cases(product, " ".join([*PRODUCTS, "contract"])),
    **cases(window, WINDOWS),
    **cases(pointwise, f"{UNARY} {BINARY}"),
    **cases(conversion, "fill copy"),
    **cases(along_axes, "transpose broadcast reduce map"),
    **cases(packing, "pack unpack"),
}
