"""When each node of the hls4ml core reads and writes a pixel, counted in steps of its loop."""

from dataclasses import dataclass

import numpy as np

from ..graph.arithmetic import Integers
from ..graph.nodes import Conv, MaxPool, Node, SqueezeExcite, Upsample
from ..graph.stream import Stream

# A pipeline that waits for input may keep the results that it has in flight. Only Vitis HLS knows how many.
HELD_BY_ARITHMETIC = 16  # a convolution's sums, an activation, a max-pool
HELD_BY_ROUTING = 4  # padding, and the layers that only move or add codes


@dataclass(frozen=True)
class Loop:
    """A step reads a pixel from every input or from none, and writes to every output or to none."""

    steps_a_frame: int  # sets its pace
    reads: Integers  # the step that takes each input pixel
    earliest: Integers  # the step that writes each output pixel if no result is held back
    latest: Integers  # and if all that may be are


def padded_size(node: Conv | MaxPool, source: Stream, output: Stream) -> tuple[int, int]:
    """Padding at the bottom and right is left out where a stride never reaches it."""
    if node.kernel == 1:
        return source.height, source.width
    return (output.height - 1) * _stride(node) + node.kernel, (output.width - 1) * _stride(node) + node.kernel


def node_loop(node: Node, source: Stream, output: Stream) -> Loop:
    match node:
        case Conv() | MaxPool():
            return _window_loop(node, source, output)
        case SqueezeExcite():
            # Nothing leaves until the frame is in. Its two halves overlap on successive frames.
            steps = np.arange(source.pixels)
            return Loop(source.pixels, steps, steps + source.pixels, steps + source.pixels)
        case Upsample():
            steps = np.arange(output.pixels)
            reads = steps.reshape(output.height, output.width)[::2, ::2].ravel()
            return Loop(output.pixels, reads, steps, _later(steps, HELD_BY_ROUTING))
    return pixelwise_loop(output)


def pixelwise_loop(stream: Stream) -> Loop:
    steps = np.arange(stream.pixels)
    return Loop(stream.pixels, steps, steps, _later(steps, HELD_BY_ROUTING))


def _window_loop(node: Conv | MaxPool, source: Stream, output: Stream) -> Loop:
    """A step for each pixel of the padded frame. A result leaves with the last pixel of its window."""
    height, width = padded_size(node, source, output)
    steps = np.arange(height * width).reshape(height, width)
    margin, corner, stride = node.kernel // 2, node.kernel - 1, _stride(node)
    reads = steps[margin : margin + source.height, margin : margin + source.width].ravel()
    writes = steps[corner::stride, corner::stride].ravel()
    latest = _later(steps.ravel(), HELD_BY_ARITHMETIC + (HELD_BY_ROUTING if margin else 0))[writes]
    if isinstance(node, Conv):
        # The activation holds whole results, which a stride sets far apart.
        latest = _later(latest, HELD_BY_ARITHMETIC)
    return Loop(steps.size, reads, writes, latest)


def _later(steps: Integers, held: int) -> Integers:
    """A pipeline drains when its loop ends."""
    return steps[np.minimum(np.arange(len(steps)) + held, len(steps) - 1)]


def _stride(node: Conv | MaxPool) -> int:
    return node.stride if isinstance(node, Conv) else 1
