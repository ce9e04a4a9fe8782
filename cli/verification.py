"""Both cores against the golden model, on a whole tile."""

import sys
from collections.abc import Sequence
from dataclasses import asdict, astuple
from pathlib import Path

import numpy as np

from ..detector.images import Pixels
from ..sim.compare import Check, compare
from .compiled import CompiledDesign
from .result import Result, table

BACKENDS = ("hls", "rtl")


def verify(compiled: CompiledDesign, folder: Path, tile: Pixels, backends: Sequence[str]) -> list[Check]:
    """Sends `tile`, then a tile of noise: it reaches sums that a picture doesn't, and shows state
    that the first tile left behind."""
    tiles = np.stack([tile, np.random.default_rng(0).integers(0, 256, tile.shape, dtype=np.uint8)])
    golden, checks = compiled.golden_trace(tiles), []
    for backend in backends:
        print(f"Simulating the {backend} core", file=sys.stderr)
        checks += compare(backend, golden, compiled.simulator(backend, folder / backend).trace(tiles))
    return checks


def summarise(checks: Sequence[Check]) -> Result:
    rows = table(("backend", "layer", "values", "mismatches"), (astuple(check)[:4] for check in checks))
    data = {"checks": [asdict(check) for check in checks]}
    for check in checks:
        if check.mismatches:
            where = f"{check.backend} {check.layer} differs from the golden model at {check.first_mismatch}"
            return Result(data, rows, failure=where)
    return Result(data, f"{rows}\nSimulated: every value equals the golden model's.")
