"""Resource counts from Yosys. They guide; only Vivado's are final."""

import json
from collections.abc import Mapping
from pathlib import Path

from ..graph.errors import SwathError
from . import tools
from .board import Resources
from .cache import cached, read_files
from .core import TOP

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


def synthesise(folder: Path, top: str = TOP) -> Resources:
    """Synthesises the .sv and .mem files of `folder` as one flat design."""
    files = read_files(folder, "*.sv", "*.mem")
    script = (
        f"read_verilog -sv -defer {' '.join(name for name in files if name.endswith('.sv'))}; "
        f"synth_xilinx -family xcup -top {top} -flatten -noiopad -uram; "
        "tee -o cells.json stat -json"
    )

    def run(scratch: Path) -> Path:
        tools.yosys().run(["-q", "-p", script], cwd=scratch, seconds=SYNTHESIS_SECONDS)
        return scratch / "cells.json"

    report = cached("the Yosys report, which takes minutes", files, [script, tools.version("yosys")], run)
    return count_resources(json.loads(report.read_bytes())["design"]["num_cells_by_type"])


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
