"""Whether the hls4ml core can take a graph, and at what rate, from its structure alone."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from ..graph.graph import Graph
from ..hls.support import refusal
from ..hw.board import ZCU104

if TYPE_CHECKING:
    from ..hls.estimate import Estimate

MULTIPLIER_LUT_SHARE = 0.5  # of the chip's, that the hls4ml core's multipliers may take once the DSPs run out


@dataclass(frozen=True)
class HlsFit:
    graph: Graph
    aim: int  # the cycles a tile that its reuse factors are chosen for

    @cached_property
    def layers(self) -> "dict[str, Estimate]":
        from ..hls.estimate import estimate  # hls4ml is slow to import

        return estimate(self.graph, self.aim)

    @property
    def cycles(self) -> int:
        return max(layer.cycles for layer in self.layers.values())

    @cached_property
    def misfit(self) -> str | None:
        """Why it can't be built or can't fit, if so."""
        if reason := refusal(self.graph):
            return reason
        layers = self.layers
        costs = sorted(
            cost for layer in layers.values() for cost in [layer.luts_a_multiplier] * layer.multipliers
        )
        in_logic = sum(costs[: max(0, len(costs) - ZCU104.dsp)])
        if in_logic > MULTIPLIER_LUT_SHARE * ZCU104.lut:
            largest = max(layers, key=lambda name: layers[name].multipliers)
            return (
                f"the hls4ml core needs {len(costs):,} multipliers (most in {largest}), "
                f"and those past the {ZCU104.chip}'s {ZCU104.dsp:,} DSPs would take {in_logic:,} LUTs"
            )
        if (bits := sum(layer.fifo_bits for layer in layers.values())) > ZCU104.memory_bits:
            largest = max(layers, key=lambda name: layers[name].fifo_bits)
            return (
                f"the hls4ml core needs {bits / 1e6:.1f} Mbit of FIFOs (most in {largest}), "
                f"and the {ZCU104.chip} has {ZCU104.memory_bits / 1e6:.1f}"
            )
        return None

    def shortfall(self, budget: int | None) -> str | None:
        """Why a design can't choose it: a misfit, or more cycles a tile than the design's `budget`."""
        if self.misfit or budget is None or self.cycles <= budget:
            return self.misfit
        name = max(self.layers, key=lambda name: self.layers[name].cycles)
        return (
            f"{name} takes {self.cycles:,} cycles a tile in the hls4ml core, "
            f"and tiles_per_s leaves {budget:,}"
        )
