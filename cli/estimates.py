"""What a design should take in each core, from its structure alone."""

from typing import TYPE_CHECKING

from ..graph.nodes import Conv
from ..hw.board import CAPACITY, CHIP, MEMORY_BITS
from .result import table

if TYPE_CHECKING:
    from .compiled import CompiledDesign

LINK_BYTES_PER_S = 117e6  # gigabit Ethernet's payload
MULTIPLIER_LUT_SHARE = 0.5  # of the chip's, that the hls4ml core's multipliers may take once the DSPs run out


def products(compiled: "CompiledDesign") -> int:
    """The convolutions' multiplications a tile."""
    return sum(
        node.weights.size * output.pixels
        for node, _, output in compiled.graph.chain()
        if isinstance(node, Conv)
    )


def hls_misfit(compiled: "CompiledDesign") -> str | None:
    """Why the hls4ml core can't fit, if it can't."""
    layers = compiled.hls_estimates
    costs = sorted(
        cost for layer in layers.values() for cost in [layer.luts_a_multiplier] * layer.multipliers
    )
    in_logic = sum(costs[: max(0, len(costs) - CAPACITY.dsp)])
    if in_logic > MULTIPLIER_LUT_SHARE * CAPACITY.lut:
        largest = max(layers, key=lambda name: layers[name].multipliers)
        return (
            f"the hls4ml core needs {len(costs):,} multipliers (most in {largest}), "
            f"and those past the {CHIP}'s {CAPACITY.dsp:,} DSPs would take {in_logic:,} LUTs"
        )
    if (bits := sum(layer.fifo_bits for layer in layers.values())) > MEMORY_BITS:
        largest = max(layers, key=lambda name: layers[name].fifo_bits)
        return (
            f"the hls4ml core needs {bits / 1e6:.1f} Mbit of FIFOs (most in {largest}), "
            f"and the {CHIP} has {MEMORY_BITS / 1e6:.1f}"
        )
    return None


def describe_estimates(compiled: "CompiledDesign") -> str:
    streams, clock, link_bytes = (
        compiled.graph.streams(),
        compiled.design.clock_mhz,
        compiled.graph.link_bytes,
    )

    def rate(cycles: int) -> str:
        return f"{cycles:,} cycles a tile, {clock * 1e6 / cycles:,.0f} tiles/s at {clock:g} MHz"

    rtl = [
        (name, str(streams[name]), folding.cycles, folding.dsps)
        for name, folding in compiled.foldings.items()
    ]
    hls = [
        (name, e.reuse, e.cycles, e.multipliers, e.fifo_bits) for name, e in compiled.hls_estimates.items()
    ]
    misfit = hls_misfit(compiled)
    return "\n\n".join(
        [
            f"Design {compiled.name}, id {compiled.id}, for tiles of {compiled.graph.input}. All estimated.",
            f"RTL core: {rate(compiled.cycles)}\n" + table(("layer", "output", "cycles", "DSPs"), rtl),
            (f"Not built: {misfit}\n" if misfit else f"hls4ml core: {rate(compiled.hls_cycles)}\n")
            + table(("layer", "reuse", "cycles", "multipliers", "FIFO bits"), hls),
            f"Gigabit link: {link_bytes:,} bytes a tile, {int(LINK_BYTES_PER_S / link_bytes):,} tiles/s",
        ]
    )
