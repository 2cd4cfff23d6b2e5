"""Files that must be refused, files that must read as the original does, and random edits."""

import random
import re
import struct
import zlib
from collections.abc import Iterator

DEPTH = 200_000
HUGE = 10**9


def npy(header: str) -> bytes:
    text = header.encode() + b"\n"
    return b"\x93NUMPY\x02\x00" + struct.pack("<I", len(text)) + text


def png(side: int) -> bytes:
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(b""), b"IEND"]
    framed = (struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def nested(opening: str, core: str, closing: str) -> str:
    return opening * DEPTH + core + closing * DEPTH


def function(argument: str) -> str:
    return f"func.func @alu(%a: {argument}) -> {argument} {{\n  return %a : {argument}\n}}\n"


def absurd(syntax: str) -> dict[str, str | bytes]:
    match syntax:
        case "mlir":
            return {
                "nested regions": nested("module {\n", "", "}\n"),
                "nested attributes": f"module attributes {{a.b = {nested('[', '1', ']')}}} {{}}",
                "nested types": function(nested("tuple<", "i1", ">")),
                "nested map": f"#m = affine_map<(d0) -> ({nested('(', 'd0', ')')})>",
                "long sum": f"#m = affine_map<(d0) -> ({'- ' * DEPTH}d0)>",
                "wide integer": function("i16000000"),
                "wide vector": function(f"vector<{HUGE}xi16>"),
                "long number": f"module attributes {{a.b = {'9' * 10**6} : i16000000}} {{}}",
            }
        case "json":
            return {
                "nested arrays": '{"namespaces": ' + nested("[", "", "]") + "}",
                "nested objects": nested('{"k": ', "1", "}"),
                "long number": '{"version": ' + "9" * 10**6 + "}",
            }
        case "toml":
            return {
                "nested arrays": "rows = " + nested("[", "", "]"),
                "nested tables": "rows = " + nested("{a = ", "1", "}"),
                "nested keys": "a." * DEPTH + "a = 1",
                "wide": f"version = {HUGE}\nrows = {HUGE}",
            }
        case "waivers":
            return {"nested": nested("(", "a == 1", ")"), "negated": "!" * DEPTH + "a", "wide": "a == " + "9" * DEPTH}
        case "stmt":
            return {
                "nested blocks": nested("produce f {\n", "", "}\n"),
                "nested brackets": "let a = " + nested("(", "1", ")"),
                "long sum": "let a = 1" + " + 1" * DEPTH,
                "long number": "let a = " + "9" * 10**6,
            }
        case "isla":
            return {"nested": nested("(", "trace", ")"), "wide": f"(trace (declare-const v1 (_ BitVec {HUGE})))"}
        case "bs":
            return {"wide": "0" * 8 + " " + "f" * 10**6}
        case "npy":
            start = "{'descr': '<u2', 'fortran_order': False, 'shape': "
            return {"wide": npy(f"{start}({HUGE}, {HUGE})}}"), "nested": npy(start + nested("(", "1,", ")") + "}")}
        case "png":
            return {"wide": png(HUGE)}
        case "pgm":
            return {"wide": f"P5\n{HUGE} {HUGE}\n255\n"}
        case "packed":
            return {"nested": "Netlists:\ne1: " + nested("(", "p0, out", ")")}
        case "place":
            return {"wide": f"sum {HUGE} {HUGE} #p0"}
        case "route":
            return {"wide": f"Net ID: e1 Segment Size: {HUGE}\nSegment: 0 Size: {HUGE}\n"}
        case "graph":
            return {"nested": nested("BEGIN\n", "", "END\n")}
        case "raw":
            return {"odd": bytes(641)}
    raise ValueError(syntax)


def is_text(syntax: str) -> bool:
    return syntax not in ("npy", "png", "pgm", "raw")


def truncated(good: bytes, syntax: str) -> bytes:
    """Cut inside a bracket, a string or a line, since a file of lines is still whole between them."""
    openings = [match.end() for match in re.finditer(rb'= "|[({\[]|^[0-9A-Fa-f]{4}|\t(?=#)', good, re.MULTILINE)]
    return good[: openings[-1] if is_text(syntax) else len(good) // 2]


def hostile(good: bytes, syntax: str) -> Iterator[tuple[str, bytes]]:
    yield "empty", b""
    yield "truncated", truncated(good, syntax)
    yield "binary", random.Random(1).randbytes(4096)
    yield "zeros", bytes(4096)
    for name, contents in absurd(syntax).items():
        yield name, contents.encode() if isinstance(contents, str) else contents


def saved(good: bytes, syntax: str) -> Iterator[tuple[str, bytes]]:
    """As editors save a text."""
    if is_text(syntax):
        text = good.decode().rstrip().replace("\n", "\r\n")
        yield from ((encoding, text.encode(encoding)) for encoding in ("utf-8-sig", "utf-16"))


TOKEN = re.compile(rb'[%@#]?[A-Za-z_][\w.]*|%\d+|-?\d+|"[^"\n]{0,40}"|\S')
NUMBERS = [0, 1, 2, -1, 17, 65, 255, 256, 4097, 65536, 2**31 - 1, 2**32, -(2**31), 2**63 - 1, -(2**63), 2**64]


def kind(token: bytes) -> bytes:
    return b"0" if token.lstrip(b"-").isdigit() else b"a" if token[:1].isalpha() else token[:1]


def edited(good: bytes, syntax: str, chance: random.Random) -> bytes:
    """Most edits keep the syntax, so that they reach what comes after the parser."""
    if not is_text(syntax) or chance.random() < 0.05:
        at = chance.randrange(len(good) if is_text(syntax) else min(len(good), 140))
        return good[:at] + chance.choice([chance.randbytes(1), b"%d" % chance.choice(NUMBERS), b""]) + good[at + 1 :]
    if chance.random() < 0.2:
        lines = good.splitlines(keepends=True)
        line = lines.pop(chance.randrange(len(lines)))
        for _ in range(chance.randrange(3)):
            lines.insert(chance.randrange(len(lines) + 1), line)
        return b"".join(lines)
    tokens = list(TOKEN.finditer(good))
    wanted = chance.choice([b"0", b"0", b"0", b"%", b'"', b"a", None])
    token = chance.choice([own for own in tokens if kind(own[0]) == wanted] or tokens)
    if kind(token[0]) == b"0" and chance.random() < 0.8:
        new = b"%d" % chance.choice([*NUMBERS, int(token[0]) + 1, int(token[0]) - 1])
    elif chance.random() < 0.1:
        new = chance.choice([b"", b'""', b"[]", b"{}", b"null", token[0] + b", " + token[0]])
    else:
        new = chance.choice([own[0] for own in tokens if kind(own[0]) == kind(token[0])])
    return good[: token.start()] + new + good[token.end() :]
