"""Each graph node as hls4ml layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph import arithmetic as arith
from ..graph.graph import Graph
from ..graph.nodes import Conv, SqueezeExcite, Thresholds
from ..graph.stream import Stream
from .extension import Kernel, SwathLayer, Table, backend

# hls4ml's Latency strategy partitions an array of all the products, which its scripts allow up to this size.
MAX_UNROLLED_PRODUCTS = 4096
PORT_BITS = 8  # an AXI4-Stream port pads each element to bytes
SHORT_FIFO = 4  # between stages that run in step
GATE_SLACK_PIXELS = 256  # of the next frame, arriving while SE computes its gates


@dataclass(frozen=True)
class HlsLayer:
    attributes: dict[str, Any]  # an entry of hls4ml's layer list
    config: dict[str, Any]  # its entry under LayerName
    fifo_depth: int  # of its output stream, in pixels


@dataclass(frozen=True)
class Reuse:
    factor: int
    multipliers: int
    strategy: str


def choose_reuse(node: Conv, source: Stream, budget: int) -> Reuse:
    """hls4ml spends `factor` clocks on every input pixel, whether or not a stride skips its window."""
    terms, outputs = node.weights[0].size, len(node.weights)
    clocks = max(1, budget // source.pixels)
    factor = max(valid for valid in backend().get_valid_reuse_factors(terms, outputs) if valid <= clocks)
    strategy = "latency" if terms * outputs <= MAX_UNROLLED_PRODUCTS else "resource"
    return Reuse(factor, terms * outputs // factor, strategy)


def interval(output: Stream, budget: int) -> int:
    """The clocks that our own layers spend on a pixel: half of what they have, to catch up after a burst."""
    return max(1, budget // output.pixels // 2)


def link_depth(output: Stream) -> int:
    """Strided layers work in bursts of a row, so two rows lie between nodes."""
    return 2 * output.width


def padded_size(node: Conv, source: Stream, output: Stream) -> tuple[int, int]:
    """Padding at the bottom and right is left out where a stride never reaches it."""
    if node.kernel == 1:
        return source.height, source.width
    return (output.height - 1) * node.stride + node.kernel, (output.width - 1) * node.stride + node.kernel


def hls_layers(graph: Graph, budget: int) -> list[HlsLayer]:
    """`budget` is the cycles that a tile may take. The layer that ends each node has the node's name."""
    entry = {"name": "pixels", "class_name": "InputLayer", "input_shape": list(graph.input.shape)}
    layers = [HlsLayer(entry, {"Precision": {"result": _type(PORT_BITS)}}, SHORT_FIFO)]
    for node, source, output in graph.chain():
        if isinstance(node, Conv):
            layers += _convolution(node, source, output, budget)
            kernel = _activation(node, source, output, interval(output, budget))
        else:
            kernel = _squeeze_excite(node, source, interval(output, budget))
        bits = PORT_BITS if node is graph.nodes[-1] else output.bits
        layers.append(_own_layer(node.name, kernel, bits, link_depth(output), traced=True))
    layers[-1].attributes["is_output"] = True
    return layers


def _convolution(node: Conv, source: Stream, output: Stream, budget: int) -> list[HlsLayer]:
    layers, (height, width) = [], padded_size(node, source, output)
    if node.kernel > 1:
        settings = {
            "in_height": source.height,
            "in_width": source.width,
            "out_height": height,
            "out_width": width,
            "margin": node.kernel // 2,
            "pad_code": node.pad_code,
        }
        kernel = Kernel(function="pad", shape=(height, width, source.channels), settings=settings)
        layers.append(_own_layer(f"{node.name}_pad", kernel, source.bits, SHORT_FIFO))

    attributes = {
        "name": f"{node.name}_sums",
        "class_name": "Conv2D",
        "data_format": "channels_last",
        "in_height": height,
        "in_width": width,
        "out_height": output.height,
        "out_width": output.width,
        "n_chan": source.channels,
        "n_filt": output.channels,
        **dict.fromkeys(("filt_height", "filt_width"), node.kernel),
        **dict.fromkeys(("stride_height", "stride_width"), node.stride),
        **dict.fromkeys(("pad_top", "pad_bottom", "pad_left", "pad_right"), 0),
        "weight_data": node.weights.transpose(1, 2, 3, 0),
        "bias_data": np.zeros(output.channels, dtype=np.int64),
    }
    reuse, sums = choose_reuse(node, source, budget), _type(node.accumulator_bits(source), signed=True)
    precision = {
        "weight": _type(node.weight_bits, signed=True),
        "bias": _type(1),
        "accum": sums,
        "result": sums,
    }
    config = {"Precision": precision, "ReuseFactor": reuse.factor, "Strategy": reuse.strategy}
    return [*layers, HlsLayer(attributes, config, SHORT_FIFO)]


def _activation(node: Conv, source: Stream, output: Stream, clocks: int) -> Kernel:
    activation = node.activation
    settings = {"pixels": output.pixels, "channels": output.channels, "interval": clocks}
    if isinstance(activation, Thresholds):
        return Kernel(
            function="threshold",
            shape=output.shape,
            settings=settings | {"steps": activation.thresholds.shape[1]},
            tables={
                "thresholds": Table(activation.thresholds, node.accumulator_bits(source), signed=True),
                "values": Table(activation.values, activation.bits, signed=False),
            },
        )
    return Kernel(
        function="scaled_table",
        shape=output.shape,
        settings=settings | {"index_bits": activation.index_bits, "shift": activation.shift},
        tables={
            "multipliers": Table(activation.multipliers, arith.MULTIPLIER_BITS, signed=True),
            "biases": Table(activation.biases, arith.TABLE_BIAS_BITS, signed=True),
            "table": Table(activation.table, activation.bits, signed=False),
        },
    )


def _squeeze_excite(node: SqueezeExcite, source: Stream, clocks: int) -> Kernel:
    settings = {
        "pixels": source.pixels,
        "channels": source.channels,
        "hidden": node.hidden,
        "bits": source.bits,
        "sum_bits": source.bits + source.pixels.bit_length(),
        "fraction_bits": arith.MEAN_FRACTION_BITS,
        "reduce_shift": node.reduce.shift,
        "expand_shift": node.expand.shift,
        "input_zero": node.input_zero,
        "output_zero": node.output_zero,
        "shift": node.shift,
        "interval": clocks,
        "frame_depth": source.pixels + GATE_SLACK_PIXELS,
    }
    tables = {}
    for name, dense in (("reduce", node.reduce), ("expand", node.expand)):
        tables[f"{name}_weights"] = Table(dense.weights, arith.DENSE_BITS, signed=True)
        tables[f"{name}_biases"] = Table(dense.biases, arith.DENSE_BIAS_BITS, signed=True)
    tables["gate_table"] = Table(node.gate_table, arith.GATE_BITS, signed=False)
    return Kernel(function="squeeze_excite", shape=source.shape, settings=settings, tables=tables)


def _own_layer(name: str, kernel: Kernel, bits: int, fifo_depth: int, *, traced: bool = False) -> HlsLayer:
    attributes = {"name": name, "class_name": SwathLayer.__name__, "kernel": kernel, "is_output": False}
    return HlsLayer(attributes, {"Precision": {"result": _type(bits)}, "Trace": traced}, fifo_depth)


def _type(bits: int, *, signed: bool = False) -> str:
    return f"ap_{'' if signed else 'u'}int<{bits}>"
