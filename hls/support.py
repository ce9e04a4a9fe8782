"""What the hls4ml core can't build. Asking does not import hls4ml, which is slow."""

from ..graph.graph import Graph
from ..graph.nodes import Conv

PORT_BITS = 8  # an AXI4-Stream port pads each element to bytes
MAX_STREAM_BITS = 4096  # Vitis HLS packs a pixel into one word, and none is wider than this


def refusal(graph: Graph) -> str | None:
    """Why the core can't be built from `graph`, if it can't. Whether it would fit is for `estimate`."""
    *others, last = (output.source for output in graph.outputs)
    if others:
        return (
            f"the hls4ml core has one output stream, and {', '.join(others)} and {last} cross this cut; "
            'set core = "rtl", or take an earlier cut that only one layer crosses'
        )
    for node, sources, output in graph.steps():
        sum_bits = node.accumulator_bits(sources[0]) if isinstance(node, Conv) else 0
        pixel_bits = output.channels * max(sum_bits, PORT_BITS if node.name == last else output.bits)
        if pixel_bits > MAX_STREAM_BITS:
            return (
                f"{node.name} needs a stream {pixel_bits:,} bits wide in the hls4ml core, and Vitis HLS "
                f'allows {MAX_STREAM_BITS:,}; set core = "rtl", or cut before that layer'
            )
    return None
