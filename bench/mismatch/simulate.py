"""What Icarus gives for each pair of inputs."""

import random
import subprocess
from pathlib import Path

VECTORS = 256
SECONDS = 20

# A change of one bit shows an incomplete sensitivity list, and the two orders show a value that depends on the past.
ORDER = [step ^ (step >> 1) for step in range(VECTORS)] + random.Random(0).sample(range(VECTORS), VECTORS) + [0, 0]

TESTBENCH = """module testbench;
  reg clk = 0;
  reg [3:0] a, b;
  reg [7:0] order [0:{last}];
  wire [7:0] y;
  integer step;
  unit unit(.clk(clk), .a(a), .b(b), .y(y));
  initial begin
    $readmemh("order.hex", order);
    for (step = 0; step <= {last}; step = step + 1) begin
      #5 {{b, a}} = order[step];
      #5 $display("y %b", y);
      clk = 1;
      #5 clk = 0;
    end
    $finish;
  end
endmodule
"""


def simulate(source: Path, latency: int) -> list[set[str]] | None:
    """For each value of `{b, a}`, the results that it gave. None if Icarus refuses the module, or does not end."""
    folder = source.parent
    (folder / "order.hex").write_text("".join(f"{vector:x}\n" for vector in ORDER))
    (folder / "testbench.v").write_text(TESTBENCH.format(last=len(ORDER) - 1))
    # By default Icarus departs from the standard, and widens an expression with an unsized number until it is exact.
    build = ["iverilog", "-g2012", "-gstrict-expr-width", "-o", "simulation", source.name, "testbench.v"]
    try:
        subprocess.run(build, cwd=folder, capture_output=True, check=True, timeout=SECONDS)
        run = subprocess.run(["vvp", "-n", "simulation"], cwd=folder, capture_output=True, check=True, timeout=SECONDS)
    except subprocess.SubprocessError:
        return None
    shown = [line[2:] for line in run.stdout.decode(errors="replace").splitlines() if line.startswith("y ")]
    results: list[set[str]] = [set() for _ in range(VECTORS)]
    for vector, result in zip(ORDER, shown[latency:], strict=False):
        results[vector].add(result)
    return results if all(results) else None
