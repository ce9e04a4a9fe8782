"""What a design should take, from its structure alone."""

from typing import TYPE_CHECKING

from ..graph.nodes import Conv
from .result import table

if TYPE_CHECKING:
    from .compiled import CompiledDesign

LINK_BYTES_PER_S = 117e6  # gigabit Ethernet's payload


def products(compiled: "CompiledDesign") -> dict[str, int]:
    """Each convolution's multiplications a tile."""
    chain = compiled.graph.chain()
    return {
        node.name: node.weights.size * output.pixels for node, _, output in chain if isinstance(node, Conv)
    }


def hls_multipliers(compiled: "CompiledDesign") -> dict[str, tuple[int, int]]:
    """Each hls4ml convolution's reuse factor and multipliers."""
    from ..hls.layers import choose_reuse

    convolutions = ((node, source) for node, source, _ in compiled.graph.chain() if isinstance(node, Conv))
    chosen = {node.name: choose_reuse(node, source, compiled.cycles) for node, source in convolutions}
    return {name: (reuse.factor, reuse.multipliers) for name, reuse in chosen.items()}


def describe_estimates(compiled: "CompiledDesign") -> str:
    streams, hls = compiled.graph.streams(), hls_multipliers(compiled)
    rows = [
        (name, str(streams[name]), folding.cycles, folding.dsps, *hls.get(name, (None, None)))
        for name, folding in compiled.foldings.items()
    ]
    header = ("layer", "output", "RTL cycles", "RTL DSPs", "hls4ml reuse", "hls4ml multipliers")
    clock, cycles, link_bytes = compiled.design.clock_mhz, compiled.cycles, compiled.graph.link_bytes
    return (
        f"Design {compiled.name}, id {compiled.id}. Estimated, for a tile of {compiled.graph.input}:\n"
        f"{table(header, rows)}\n"
        f"RTL core: {cycles:,} cycles, {clock * 1e6 / cycles:,.0f} tiles/s at {clock:g} MHz.\n"
        f"Gigabit link: {link_bytes:,} bytes, {int(LINK_BYTES_PER_S / link_bytes):,} tiles/s."
    )
