"""What the hls4ml core should take, from its structure. Only Vitis HLS can say for sure."""

from dataclasses import dataclass

from ..graph import arithmetic as arith
from ..graph.graph import Graph
from ..graph.nodes import Conv, Node, ScaledTable
from ..graph.stream import Stream
from .layers import GATE_SLACK_PIXELS, SHORT_FIFO, choose_reuse, interval, link_depth, padded_size

# hls4ml's own allowance for moving a pixel through a convolution whose loop is not pipelined.
RESOURCE_CLOCKS_A_PIXEL = 6


@dataclass(frozen=True, kw_only=True)
class Estimate:
    reuse: int | None
    cycles: int
    multipliers: int
    luts_a_multiplier: int  # where Vitis builds one from logic
    fifo_bits: int  # with line and frame buffers


def estimate(graph: Graph, budget: int) -> dict[str, Estimate]:
    return {node.name: _estimate(node, source, output, budget) for node, source, output in graph.chain()}


def _estimate(node: Node, source: Stream, output: Stream, budget: int) -> Estimate:
    clocks, pixel_bits = interval(output, budget), source.channels * source.bits
    link_bits = link_depth(output) * output.channels * output.bits
    lanes = -(-output.channels // clocks)
    if not isinstance(node, Conv):
        return Estimate(
            reuse=None,
            cycles=output.pixels * clocks,
            multipliers=lanes + 2,
            luts_a_multiplier=source.bits * arith.GATE_BITS,
            fifo_bits=(source.pixels + GATE_SLACK_PIXELS) * pixel_bits + link_bits,
        )

    reuse, (height, width) = choose_reuse(node, source, budget), padded_size(node, source, output)
    if reuse.strategy == "latency":
        cycles = height * width * reuse.factor
    else:
        cycles = height * width * RESOURCE_CLOCKS_A_PIXEL + output.pixels * reuse.factor
    held_pixels = (node.kernel - 1) * width + SHORT_FIFO
    return Estimate(
        reuse=reuse.factor,
        cycles=cycles,
        multipliers=reuse.multipliers + (lanes if isinstance(node.activation, ScaledTable) else 0),
        luts_a_multiplier=source.bits * node.weight_bits,
        fifo_bits=held_pixels * pixel_bits
        + SHORT_FIFO * output.channels * node.accumulator_bits(source)
        + link_bits,
    )
