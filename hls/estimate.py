"""What the hls4ml core should take, from its structure. Only Vitis HLS can say for sure."""

from dataclasses import dataclass, replace

from ..graph import arithmetic as arith
from ..graph.graph import INPUT, Graph
from ..graph.nodes import Conv, MaxPool, Node, ScaledTable, SqueezeExcite, Upsample
from ..graph.stream import Stream
from .fifos import SHORT_FIFO, plan_fifos
from .layers import GATE_SLACK_PIXELS, choose_reuse, interval
from .loops import padded_size

# hls4ml's own allowance for moving a pixel through a convolution whose loop is not pipelined.
RESOURCE_CLOCKS_A_PIXEL = 6


@dataclass(frozen=True, kw_only=True)
class Estimate:
    reuse: int | None = None
    cycles: int
    multipliers: int = 0
    luts_a_multiplier: int = 0  # where Vitis builds one from logic
    fifo_bits: int = 0  # its line and frame buffers, and the FIFOs that it reads


def estimate(graph: Graph, budget: int) -> dict[str, Estimate]:
    """A FIFO counts with the node that reads it; the one into a fork, with the node that writes it."""
    plan, estimates = plan_fifos(graph), {}
    for node, sources, output in graph.steps():
        fifos = [*zip(plan.inputs[node.name], sources, strict=True)]
        if plan.copies[node.name]:
            fifos.append((node.name, output))
        bits = sum(plan.depths[fifo] * _pixel_bits(stream) for fifo, stream in fifos if fifo != INPUT)
        inside = _estimate(node, sources[0], output, budget)
        estimates[node.name] = replace(inside, fifo_bits=inside.fifo_bits + bits)
    return estimates


def _estimate(node: Node, source: Stream, output: Stream, budget: int) -> Estimate:
    match node:
        case Conv():
            return _convolution(node, source, output, budget)
        case SqueezeExcite():
            return Estimate(
                cycles=output.pixels * interval(output, budget),
                multipliers=_lanes(output, budget) + 2,
                luts_a_multiplier=source.bits * arith.GATE_BITS,
                fifo_bits=(source.pixels + GATE_SLACK_PIXELS) * _pixel_bits(source),
            )
        case MaxPool():
            height, width = padded_size(node, source, output)
            return Estimate(cycles=height * width, fifo_bits=_window_bits(node.kernel, width, source))
        case Upsample():
            return Estimate(cycles=output.pixels, fifo_bits=source.width * _pixel_bits(source))
    return Estimate(cycles=output.pixels)


def _convolution(node: Conv, source: Stream, output: Stream, budget: int) -> Estimate:
    reuse, (height, width) = choose_reuse(node, source, budget), padded_size(node, source, output)
    if reuse.strategy == "latency":
        cycles = height * width * reuse.factor
    else:
        cycles = height * width * RESOURCE_CLOCKS_A_PIXEL + output.pixels * reuse.factor
    scaling = _lanes(output, budget) if isinstance(node.activation, ScaledTable) else 0
    sums_bits = SHORT_FIFO * output.channels * node.accumulator_bits(source)
    return Estimate(
        reuse=reuse.factor,
        cycles=cycles,
        multipliers=reuse.multipliers + scaling,
        luts_a_multiplier=source.bits * node.weight_bits,
        fifo_bits=_window_bits(node.kernel, width, source) + sums_bits,
    )


def _window_bits(kernel: int, padded_width: int, source: Stream) -> int:
    """The line buffers, and the FIFO after the padding."""
    return ((kernel - 1) * padded_width + SHORT_FIFO) * _pixel_bits(source) if kernel > 1 else 0


def _lanes(output: Stream, budget: int) -> int:
    return -(-output.channels // interval(output, budget))


def _pixel_bits(stream: Stream) -> int:
    return stream.channels * stream.bits
