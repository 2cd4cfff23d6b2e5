"""Writes a Halide pipeline as the statement that `cgra-tv` reads."""

from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import halide as hl
import numpy as np


def lower(outputs: hl.Func | list[hl.Func], inputs: Sequence[hl.ImageParam | hl.Param], path: Path) -> None:
    """The function is named after the file."""
    module = hl.Pipeline(outputs).compile_to_module(inputs, path.stem)
    module.compile({hl.OutputFileType.stmt: str(path)})
    # Halide leaves out the contents of constant buffers.
    text = path.read_text()
    for table in module.buffers():
        entries = ", ".join(str(int(entry)) for entry in np.asarray(table).ravel(order="K"))
        text = text.replace(f"buffer {table.name()} = {{...}}", f"buffer {table.name()} = {{{entries}}}")
    # A statement does not name the version of Halide that printed it, and the form of its loops depends on that.
    form = "extent" if int(version("halide").split(".")[0]) <= 21 else "max"
    path.write_text(f"{text}// loops: min, {form}\n")
