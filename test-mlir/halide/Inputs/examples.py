"""The bitstreams of examples/halide give what Halide's JIT does."""

import halide as hl
from blur import blur
from harris import harris
from jit import compare
from unsharp import unsharp

for build, side in [(blur, 62), (unsharp, 60), (harris, 58)]:
    image = hl.ImageParam(hl.UInt(8), 2, "image")
    compare(build.__name__, build(image), [image], [(64, 64), (side, side)], compiles=True)
