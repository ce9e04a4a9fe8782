"""What a design should take in each core, from its structure alone."""

from typing import TYPE_CHECKING, Any

from ..graph.graph import Graph
from ..graph.nodes import Conv
from ..hls.support import refusal
from ..hw.board import LABELS, SHARES, ZCU104
from ..hw.plan import Plan
from ..hw.planner import Estimate
from .result import table

if TYPE_CHECKING:
    from .compiled import CompiledDesign

LAYER_HEADER = ("layer", "output", "folding", "cycles", *(LABELS[key] for key in SHARES))
LINK_BYTES_PER_S = 117e6  # gigabit Ethernet's payload
MULTIPLIER_LUT_SHARE = 0.5  # of the chip's, that the hls4ml core's multipliers may take once the DSPs run out


def products(compiled: "CompiledDesign") -> int:
    """The convolutions' multiplications a tile."""
    return sum(
        node.weights.size * output.pixels
        for node, _, output in compiled.graph.steps()
        if isinstance(node, Conv)
    )


def hls_misfit(graph: Graph, cycles: int) -> str | None:
    """Why the hls4ml core can't be built, or can't fit at that many cycles a tile, if so."""
    if reason := refusal(graph):
        return reason
    from ..hls.estimate import estimate  # hls4ml is slow to import

    layers = estimate(graph, cycles)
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


def hls_slowest(graph: Graph, cycles: int) -> tuple[str, int]:
    """The layer that sets the hls4ml core's rate when it aims at `cycles` a tile, and its cycles."""
    from ..hls.estimate import estimate

    name, layer = max(estimate(graph, cycles).items(), key=lambda item: item[1].cycles)
    return name, layer.cycles


def hls_shortfall(graph: Graph, cycles: int, budget: int | None) -> str | None:
    """Why a design can't choose the hls4ml core: a misfit, or more cycles a tile than its `budget`."""
    if (misfit := hls_misfit(graph, cycles)) or budget is None:
        return misfit
    name, taken = hls_slowest(graph, cycles)
    late = f"{name} takes {taken:,} cycles a tile in the hls4ml core, and tiles_per_s leaves {budget:,}"
    return late if taken > budget else None


def layer_rows(graph: Graph, plan: Plan, estimate: Estimate) -> list[dict[str, Any]]:
    """The RTL core's layers, each with the FIFOs before it."""
    return [
        {
            "layer": node.name,
            "output": str(output),
            "folding": " ".join(f"{key} {value}" for key, value in plan.layers[node.name] if value),
            "cycles": estimate.cycles[node.name],
            **{key: getattr(estimate.costs[node.name], key) for key in SHARES},
        }
        for node, _, output in graph.steps()
    ]


def describe_estimates(compiled: "CompiledDesign") -> str:
    clock, link_bytes = compiled.design.clock_mhz, compiled.graph.link_bytes

    def rate(cycles: int) -> str:
        return f"{cycles:,} cycles a tile, {clock * 1e6 / cycles:,.0f} tiles/s at {clock:g} MHz"

    if misfit := compiled.hls_misfit:
        hls = f"Not built: {misfit}"
    else:
        rows = [(n, e.reuse, e.cycles, e.multipliers, e.fifo_bits) for n, e in compiled.hls_estimates.items()]
        hls = f"hls4ml core: {rate(compiled.hls_cycles)}\n"
        hls += table(("layer", "reuse", "cycles", "multipliers", "FIFO bits"), rows)
    rtl = layer_rows(compiled.graph, compiled.fabric.plan, compiled.fabric.estimate)
    return "\n\n".join(
        [
            f"Design {compiled.name}, id {compiled.id}, for tiles of {compiled.graph.input}. All estimated.",
            f"RTL core: {rate(compiled.cycles)}\n"
            + table(LAYER_HEADER, (list(row.values()) for row in rtl), ",g"),
            hls,
            f"Gigabit link: {link_bytes:,} bytes a tile, {int(LINK_BYTES_PER_S / link_bytes):,} tiles/s",
        ]
    )
