"""A design's board folder for the simulated ZCU104."""

import shutil
from pathlib import Path

from ..sim.device.overlay_file import LIBRARY, write_overlay
from ..sim.verilated import VerilatedFabric
from .compiled import CompiledDesign
from .folder import Step, run_steps
from .steps import swath_digest, write_vectors


def write_simulated(compiled: CompiledDesign, folder: Path) -> None:
    compiled.write("rtl", rtl := folder / "rtl")
    shutil.copyfile(VerilatedFabric(compiled.fabric, rtl).library_path, folder / LIBRARY)
    for memory in rtl.glob("*.mem"):
        memory.rename(folder / memory.name)
    shutil.rmtree(rtl)
    write_vectors(compiled, folder)
    write_overlay(compiled.ecu, folder)


def build_simulated(compiled: CompiledDesign, out: Path | None) -> Path:
    """Beside the design's build folder, since it needs none of the other steps."""
    folder = out or Path("build", f"{compiled.name}-simulated")
    inputs = [repr(compiled.ecu), swath_digest()]
    run_steps([Step("simulated board", inputs, lambda root: write_simulated(compiled, root))], folder)
    return folder
