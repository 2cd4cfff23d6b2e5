"""Random ops of `vector` that move lanes, make masks, reduce and reach memory."""

from .programs_builder import INDEX, Builder, Type, Value, listed

LANES = (2, 4)
INTEGER_KINDS = ("add", "mul", "and", "or", "xor", "minsi", "minui", "maxsi", "maxui")


def vector_type(b: Builder) -> Type:
    return Type(b.random_type().element, b.rng.choice(LANES))


def mask(b: Builder, lanes: int) -> Value:
    type = Type("i1", lanes)
    if b.chance(0.4):
        return b.pick(type)
    if b.chance(0.3):
        return b.emit(type, f"vector.constant_mask [{b.rng.randint(0, lanes)}] : {type}")
    length = b.op("arith.subi", b.below(lanes + 3), b.constant(INDEX, 1))
    return b.emit(type, f"vector.create_mask {length} : {type}")


def build(b: Builder) -> None:
    type = vector_type(b)
    scalar = Type(type.element)
    if scalar == INDEX and b.chance(0.5):
        b.offer(b.emit(type, f"vector.step : {type}"))
    elif b.chance(0.5):
        b.offer(b.emit(type, f"vector.broadcast {b.pick(scalar)} : {scalar} to {type}"))
    else:
        b.offer(b.emit(type, f"vector.from_elements {listed([b.pick(scalar) for _ in range(type.lanes)])} : {type}"))


def lane(b: Builder) -> None:
    type = vector_type(b)
    scalar, position = Type(type.element), b.below(type.lanes) if b.chance(0.3) else b.rng.randrange(type.lanes)
    if b.chance(0.5):
        b.offer(b.emit(scalar, f"vector.extract {b.pick(type)}[{position}] : {scalar} from {type}"))
    else:
        b.offer(b.emit(type, f"vector.insert {b.pick(scalar)}, {b.pick(type)}[{position}] : {scalar} into {type}"))


def shuffle(b: Builder) -> None:
    type = vector_type(b)
    order = [b.rng.randrange(2 * type.lanes) for _ in range(b.rng.choice(LANES))]
    text = f"vector.shuffle {b.pick(type)}, {b.pick(type)} {order} : {type}, {type}"
    b.offer(b.emit(Type(type.element, len(order)), text))


def strided_slice(b: Builder) -> None:
    element = b.random_type().element
    part, whole, place = Type(element, 2), Type(element, 4), f"offsets = [{b.rng.randint(0, 2)}], strides = [1]"
    if b.chance(0.5):
        text = f"vector.extract_strided_slice {b.pick(whole)} {{{place}, sizes = [2]}} : {whole} to {part}"
        b.offer(b.emit(part, text))
    else:
        text = f"vector.insert_strided_slice {b.pick(part)}, {b.pick(whole)} {{{place}}} : {part} into {whole}"
        b.offer(b.emit(whole, text))


def reduction(b: Builder) -> None:
    type = vector_type(b)
    scalar, kind = Type(type.element), b.rng.choice(["add", "mul"] if type.is_float else INTEGER_KINDS)
    # LLVM may keep the partial results of bf16 in f32.
    if type.element == "bf16":
        return
    operands = [b.pick(type), *([b.pick(scalar)] if type.is_float or b.chance(0.5) else [])]
    text = f"vector.reduction <{kind}>, {listed(operands)} : {type} into {scalar}"
    if type.element != "index" and b.chance(0.3):
        text = f"vector.mask {mask(b, type.lanes)} {{ {text} }} : {type.of('i1')} -> {scalar}"
    b.offer(b.emit(scalar, text))


def access(b: Builder) -> None:
    # A vector of narrower elements is packed, and a memref of them is not.
    views = [view for view in b.views if view.strides is None and Type(view.element).width % 8 == 0]
    if not views:
        return
    view = b.rng.choice(views)
    type, kind = Type(view.element, 2), b.rng.randrange(6)
    indices = [*(b.below(size) for size in view.shape[:-1]), b.below(view.shape[-1] - (kind < 4))]
    cell, masks = f"{view.name}[{listed(indices)}]", f"{view.type}, {type.of('i1')}, {type}"
    if kind == 0:
        b.offer(b.emit(type, f"vector.load {cell} : {view.type}, {type}"))
    elif kind == 1:
        b.line(f"vector.store {b.pick(type)}, {cell} : {view.type}, {type}")
    elif kind == 2:
        b.offer(b.emit(type, f"vector.maskedload {cell}, {mask(b, 2)}, {b.pick(type)} : {masks} into {type}"))
    elif kind == 3:
        b.line(f"vector.maskedstore {cell}, {mask(b, 2)}, {b.pick(type)} : {masks}")
    elif kind == 4:
        b.offer(b.emit(type, f"vector.transfer_read {cell}, {b.pick(Type(view.element))} : {view.type}, {type}"))
    else:
        b.line(f"vector.transfer_write {b.pick(type)}, {cell} : {type}, {view.type}")


VECTOR_STATEMENTS = (build, build, lane, lane, shuffle, strided_slice, reduction, reduction, access, access)
