"""Resource counts from Yosys. They guide; only Vivado's are final."""

import json
from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path

from ..graph.errors import SwathError
from . import tools
from .board import Resources
from .cache import cached, read_files
from .depth import Depth, logic_depths
from .hdl import sources

SYNTHESIS_SECONDS = 3600

# The LUTs that each UltraScale+ primitive occupies. Memory and shift registers count, as they do in Vivado.
_LUTS = {f"LUT{inputs}": 1 for inputs in range(1, 7)} | {
    "INV": 1,
    "SRL16E": 1,
    "SRLC32E": 1,
    "RAM32X1S": 1,
    "RAM64X1S": 1,
    "RAM128X1S": 2,
    "RAM256X1S": 4,
    "RAM512X1S": 8,
    "RAM32X1D": 2,
    "RAM64X1D": 2,
    "RAM128X1D": 4,
    "RAM256X1D": 8,
    "RAM32M": 4,
    "RAM64M": 4,
    "RAM32M16": 8,
    "RAM64M8": 8,
    "RAM32X16DR8": 8,
    "RAM64X8SW": 8,
}
_FLIP_FLOPS = ("FDRE", "FDSE", "FDCE", "FDPE")
_BLOCKS = ("DSP48E2", "RAMB18E2", "RAMB36E2", "URAM288")
_FREE = ("CARRY4", "CARRY8", "MUXF7", "MUXF8", "MUXF9", "BUFG", "$scopeinfo")


@dataclass(frozen=True)
class Synthesis:
    resources: Resources
    depths: dict[str, Depth]


def synthesise(folder: Path, top: str) -> Synthesis:
    """Synthesises `top` from the files of `folder`, flattened."""
    files = sources(folder, top) | read_files(folder, "*.mem")
    script = (
        f"read_verilog -sv -defer {' '.join(name for name in files if name.endswith('.sv'))}; "
        f"synth_xilinx -family xcup -top {top} -flatten -noiopad -uram; "
        "hierarchy -purge_lib; write_json netlist.json"
    )

    def run(scratch: Path) -> Path:
        tools.yosys().run(["-q", "-p", script], cwd=scratch, seconds=SYNTHESIS_SECONDS)
        netlist = json.loads((scratch / "netlist.json").read_bytes())["modules"][top]
        cells = Counter(cell["type"] for cell in netlist["cells"].values())
        depths = {name: asdict(depth) for name, depth in logic_depths(netlist).items()}
        (scratch / "report.json").write_text(json.dumps({"cells": cells, "depths": depths}), encoding="utf-8")
        return scratch / "report.json"

    settings = [
        script,
        tools.version("yosys"),
        Path(__file__).with_name("depth.py").read_text(encoding="utf-8"),
    ]
    report = json.loads(cached(f"Yosys's report on {top}", files, settings, run).read_bytes())
    return Synthesis(count_resources(report["cells"]), {n: Depth(**d) for n, d in report["depths"].items()})


def count_resources(cells: Mapping[str, int]) -> Resources:
    if unknown := cells.keys() - {*_LUTS, *_FLIP_FLOPS, *_BLOCKS, *_FREE}:
        raise SwathError(f"Yosys left cells that Swath can't count: {', '.join(sorted(unknown))}")
    return Resources(
        dsp=cells.get("DSP48E2", 0),
        lut=sum(size * cells.get(cell, 0) for cell, size in _LUTS.items()),
        ff=sum(cells.get(cell, 0) for cell in _FLIP_FLOPS),
        bram36=cells.get("RAMB36E2", 0) + cells.get("RAMB18E2", 0) / 2,
        uram=cells.get("URAM288", 0),
    )
