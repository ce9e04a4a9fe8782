"""swath bench"""

import argparse
from dataclasses import asdict

from tabulate import tabulate

from ..arguments import Commands, add_build_folder, add_command
from ..result import Result, table

FIGURE_HEADER = ("figure", "value", "basis", "limit", "beside")
NOT_RUN = "Not run: Vivado, timing closure and a board. Rates assume that the clock is met."


def register(commands: Commands) -> None:
    parser = commands.add_parser("bench", help="Benchmarks, each beside a baseline.")
    benchmarks = parser.add_subparsers(title="benchmarks", metavar="BENCHMARK", required=True)
    add_build_folder(add_command(benchmarks, "fabric", run_fabric))


def run_fabric(options: argparse.Namespace) -> Result:
    """Simulate the shell and the RTL core, and count their resources with Yosys.

    Fails if a figure is over the design's limits, or the core doesn't fit the chip.
    """
    from ..benchmark import benchmark_fabric
    from ..compiled import CompiledDesign
    from ..steps import build

    compiled = CompiledDesign(options.design)
    folder, _ = build(compiled, options.out, "rtl")
    found = benchmark_fabric(compiled, folder / "rtl")
    cells, align = [figure.cells for figure in found.figures], ("left", "right", "left", "right", "left")
    profile = table(
        ("stream", "beats a tile", "stalled cycles a tile", "first tile ends at"),
        (list(layer.values()) for layer in found.layers),
    )
    depths = {name: asdict(depth) for name, depth in found.depths.items()}
    depth_table = table(
        ("module", "LUT levels", "carry bits", "path ends at"),
        ((name, *d.values()) for name, d in depths.items()),
    )
    return Result(
        {figure.key: figure.value for figure in found.figures} | {"streams": found.layers, "depths": depths},
        f"{compiled.name}, shell and RTL core ({found.tools})\n"
        f"{tabulate(cells, FIGURE_HEADER, colalign=align, disable_numparse=True)}\n\n{profile}\n\n"
        f"{depth_table}\n\n{NOT_RUN}",
        found.failure,
    )
