"""Compares what `cgra-tv` makes of a pipeline with what Halide's JIT gives."""

import subprocess
from pathlib import Path

import halide as hl
import numpy as np
from lower import lower

Outputs = hl.Func | list[hl.Func]
Input = hl.ImageParam | hl.Param


class TrivialOutput(Exception):
    """An output is constant, and would test nothing."""


def dtype(of: hl.Type) -> np.dtype:
    return np.dtype(f"{'i' if of.is_int() else 'u'}{of.bytes()}")


def noise(of: hl.Type, shape: tuple[int, ...], random: np.random.Generator) -> np.ndarray:
    """A third of the values are extremes or small, where the rules of languages differ."""
    limits = np.iinfo(dtype(of))
    corners = np.array([limits.min, limits.min + 1, limits.max, -7, -2, -1, 0, 1, 2, 3, 8]).astype(dtype(of))
    uniform = random.integers(limits.min, limits.max, shape, dtype(of), endpoint=True)
    return np.where(random.random(shape) < 1 / 3, random.choice(corners, shape), uniform)


def compare(
    name: str,
    outputs: Outputs,
    inputs: list[Input],
    shapes: list[tuple[int, ...]],
    *,
    compiles: bool,
    states_loops: bool = False,
) -> None:
    """`shapes` are NumPy's, for each input and then each output. Without `compiles`, the statement itself is run."""
    design, random, command = Path(f"{name}.stmt"), np.random.default_rng(1), []
    lower(outputs, inputs, design)
    # Halide's own text has no such line, and most users will not add it unless the reader asks.
    if not states_loops:
        design.write_text(design.read_text().replace("// loops: min, extent\n", ""))
    if compiles:
        subprocess.run(["cgra-tv", "compile", design, "-o", name], check=True)
        design = Path(name, "design.bs")
    # A Buffer does not keep its array alive.
    arrays = [noise(given.type(), shape, random) for given, shape in zip(inputs, shapes, strict=False)]
    for position, (given, data) in enumerate(zip(inputs, arrays, strict=True)):
        given.set(hl.Buffer(data) if isinstance(given, hl.ImageParam) else int(data))
        np.save(f"{name}.in{position}.npy", data)
        command.append(f"--in={name}.in{position}.npy")
    types = [of for func in (outputs if isinstance(outputs, list) else [outputs]) for of in func.types()]
    wanted = [np.zeros(shape, dtype(of)) for of, shape in zip(types, shapes[len(inputs) :], strict=True)]
    hl.Pipeline(outputs).realize([hl.Buffer(array) for array in wanted])

    files = [f"{name}.out{position}.npy" for position in range(len(wanted))]
    subprocess.run(["cgra-tv", "run", design, *command, *(f"--out={file}" for file in files)], check=True)
    for file, array in zip(files, wanted, strict=True):
        if len(np.unique(array)) == 1:
            raise TrivialOutput(file)
        np.testing.assert_array_equal(np.load(file).view(array.dtype), array, file, strict=True)
    print(f"{name} equals the JIT", flush=True)
