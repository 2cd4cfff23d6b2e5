"""Writes small PNG and PGM files of every kind into the working folder."""

import struct
import zlib
from pathlib import Path

GREY, RGB, PALETTE, RGBA = 0, 2, 3, 6
CHANNELS = {GREY: 1, RGB: 3, PALETTE: 1, RGBA: 4}
ROWS = [[0, 1, 2], [3, 2, 1]]


def chunk(name: str, data: bytes) -> bytes:
    body = name.encode() + data
    return struct.pack(">I", len(data)) + body + struct.pack(">I", zlib.crc32(body))


def line(samples: list[int], depth: int) -> bytes:
    """With no filter, and padded with ones, which a reader must not take for pixels."""
    bits = "".join(f"{sample:0{depth}b}" for sample in samples)
    bits += "1" * (-len(bits) % 8)
    return b"\0" + int(bits, 2).to_bytes(len(bits) // 8, "big")


def container(header: bytes, raster: bytes, chunks: dict[str, bytes]) -> bytes:
    parts = {"IHDR": header, **chunks, "IDAT": zlib.compress(raster), "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(name, data) for name, data in parts.items())


def png(rows: list[list[int]], depth: int, kind: int = GREY, **chunks: bytes) -> bytes:
    header = struct.pack(">IIBBBBB", len(rows[0]) // CHANNELS[kind], len(rows), depth, kind, 0, 0, 0)
    return container(header, b"".join(line(row, depth) for row in rows), chunks)


def interlaced() -> bytes:
    """Adam7 sends a 2 x 2 image as its first pixel, its second, and its second row."""
    passes = [[1], [2], [3, 0]]
    return container(struct.pack(">IIBBBBB", 2, 2, 2, GREY, 0, 0, 1), b"".join(line(row, 2) for row in passes), {})


GREYS = bytes(level for level in (90, 7, 200, 1) for _ in range(3))
FILES = {
    "grey1.png": png([[0, 1, 1], [1, 0, 1]], 1),
    **{f"grey{depth}.png": png(ROWS, depth) for depth in (2, 4, 8, 16)},
    "interlaced.png": interlaced(),
    "gamma.png": png(ROWS, 8, gAMA=struct.pack(">I", 45455), sBIT=b"\2"),
    "palette.png": png(ROWS, 2, PALETTE, PLTE=GREYS, tRNS=b"\xff\xff"),
    "rgba16.png": png([[300, 300, 300, 65535]], 16, RGBA),
    "unused-key.png": png(ROWS, 4, tRNS=b"\0\x09"),
    **{f"used-key{depth}.png": png(ROWS, depth, tRNS=b"\0\3") for depth in (4, 16)},
    "clear-entry.png": png(ROWS, 2, PALETTE, PLTE=GREYS, tRNS=b"\xff\x80"),
    "colour.png": png([[1, 1, 2]], 8, RGB),
    "short-palette.png": png(ROWS, 2, PALETTE, PLTE=GREYS[:9]),
    "cut.png": png(ROWS, 8)[:45],
    "plain.pgm": b"\xef\xbb\xbfP2\r\n# a comment\r\n2 2 # another\r\n3\r\n0 1\r\n2 3\r\n",
    "blanks.pgm": b"P5 2 1 100\n\n ",
    "deep.pgm": b"P5 2 1 1000\n" + struct.pack(">HH", 1, 999),
    "above.pgm": b"P5 1 1 3\n\4",
    "short.pgm": b"P5 2 1 255\n\1",
    "two.pgm": b"P5 1 1 255\n\1P5 1 1 255\n\2",
    "crlf.pgm": b"P5\r\n2 1\r\n255\r\n\1\x20",
    "huge.pgm": b"P5 100000 100000 255\n",
}

for name, contents in FILES.items():
    Path(name).write_bytes(contents)
