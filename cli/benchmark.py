"""The fabric's figures: simulated in Verilator and counted by Yosys, beside their limits and a baseline."""

from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from ..graph.errors import SwathError
from ..graph.graph import INPUT
from ..hw import tools
from ..hw.board import CAPACITY, CHIP, LABELS
from ..hw.synthesis import synthesise
from ..sim.compare import compare
from ..sim.verilated import VerilatedCore
from .compiled import CompiledDesign
from .estimates import LINK_BYTES_PER_S, hls_multipliers, products

TILES = 4  # back to back; the interval between the last two is the steady state


@dataclass(frozen=True)
class Figure:
    key: str
    label: str
    value: float
    basis: str  # simulated, Yosys or estimated
    limit: float | None = None
    baseline: str = ""

    @property
    def over_limit(self) -> bool:
        return self.limit is not None and self.value > self.limit

    @property
    def cells(self) -> tuple[str, ...]:
        limit = "" if self.limit is None else f"{self.limit:,} {'MISSED' if self.over_limit else 'met'}"
        return self.label, f"{self.value:,}", self.basis, limit, self.baseline


@dataclass(frozen=True)
class FabricBenchmark:
    figures: list[Figure]
    layers: list[dict[str, str | int]]
    tools: str

    @property
    def failure(self) -> str:
        missed = [f"{f.label} is {f.value:,}, over {f.limit:,}" for f in self.figures if f.over_limit]
        return "; ".join(missed)


def benchmark_fabric(compiled: CompiledDesign, rtl: Path) -> FabricBenchmark:
    versions = f"Verilator {tools.version('verilator')}, Yosys {tools.version('yosys')}"
    tiles = np.stack([compiled.rendered_tile(seed) for seed in range(TILES)])
    traffic = VerilatedCore(compiled.graph, compiled.foldings, rtl).run(tiles)
    # The speed of a core that computes something else would mean nothing.
    for check in compare("rtl", compiled.golden_trace(tiles), {n: seen.codes for n, seen in traffic.items()}):
        if check.mismatches:
            raise SwathError(f"{check.layer} differs from the golden model at {check.first_mismatch}")

    output = traffic[compiled.graph.outputs[0].source]
    figures = [
        *_rates(compiled, output.frame_ends, link_bytes=-(-output.bits // TILES // 8)),
        *_resources(compiled, asdict(synthesise(rtl))),
    ]
    layers: list[dict[str, str | int]] = [
        {
            "layer": "input" if name == INPUT else name,
            "beats": seen.beats // TILES,
            "stalled_cycles": seen.stalls // TILES,
            "first_tile_ends": seen.frame_ends[0],
        }
        for name, seen in traffic.items()
    ]
    return FabricBenchmark(figures, layers, versions)


def _rates(compiled: CompiledDesign, frame_ends: list[int], link_bytes: int) -> list[Figure]:
    limits, source, clock = compiled.design.limits, compiled.graph.input, compiled.design.clock_mhz
    cycles, raw = frame_ends[-1] - frame_ends[-2], source.packed_bytes
    fabric_rate, link_rate = int(clock * 1e6 / cycles), int(LINK_BYTES_PER_S / link_bytes)
    raw_rate = f"raw tiles: {int(LINK_BYTES_PER_S / raw):,}"
    at_one_pixel = f"one pixel a clock: {source.pixels:,}"
    return [
        Figure("cycles_per_tile", "cycles a tile", cycles, "simulated", limits.cycles_per_tile, at_one_pixel),
        Figure("latency_cycles", "latency, cycles", frame_ends[0], "simulated"),
        Figure(
            "link_bytes", "link bytes a tile", link_bytes, "simulated", limits.link_bytes, f"raw: {raw:,}"
        ),
        Figure("fabric_tiles_per_s", f"fabric tiles/s at {clock:g} MHz", fabric_rate, "estimated"),
        Figure("link_tiles_per_s", "gigabit link tiles/s", link_rate, "estimated", baseline=raw_rate),
    ]


def _resources(compiled: CompiledDesign, used: dict[str, float]) -> list[Figure]:
    limits, capacity = compiled.design.limits.model_dump(exclude_none=True), asdict(CAPACITY)
    figures = [
        Figure(key, label, used[key], "Yosys", min(limits.get(key, capacity[key]), capacity[key]), share)
        for key, label in LABELS.items()
        for share in [f"{used[key] / capacity[key]:.1%} of the {CHIP}"]
    ]
    factors, multipliers = zip(*hls_multipliers(compiled).values(), strict=True)
    baseline = f"hls4ml: {sum(multipliers):,} multipliers (reuse {', '.join(map(str, factors))})"
    work = round(sum(products(compiled).values()) / compiled.cycles)
    return [*figures, Figure("products_per_cycle", "products a cycle", work, "estimated", baseline=baseline)]
