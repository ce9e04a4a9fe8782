"""Each graph node as hls4ml layers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ..graph import arithmetic as arith
from ..graph.graph import INPUT, Graph
from ..graph.nodes import Add, Concat, Conv, MaxPool, Node, Slice, SqueezeExcite, Thresholds, Upsample
from ..graph.stream import Stream
from .extension import Kernel, SwathLayer, Table, backend
from .fifos import SHORT_FIFO, plan_fifos
from .loops import padded_size
from .support import PORT_BITS

# hls4ml's Latency strategy partitions an array of all the products, which its scripts allow up to this size.
MAX_UNROLLED_PRODUCTS = 4096
GATE_SLACK_PIXELS = 256  # of the next frame, arriving while SE computes its gates


@dataclass(frozen=True)
class HlsLayer:
    attributes: dict[str, Any]  # an entry of hls4ml's layer list
    config: dict[str, Any]  # its entry under LayerName
    inputs: list[str]  # the FIFOs that it reads
    fifos: dict[str, int]  # the ones that it writes, with their depths in pixels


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


def hls_layers(graph: Graph, budget: int) -> list[HlsLayer]:
    """`budget` is the cycles that a tile may take. The layer that ends each node has the node's name."""
    plan = plan_fifos(graph)

    def fork(name: str, stream: Stream, bits: int) -> list[HlsLayer]:
        kernel = Kernel(function="fork_stream", shape=stream.shape, settings={"pixels": stream.pixels})
        copies = {copy: plan.depths[copy] for copy in plan.copies[name]}
        return [_own_layer(f"{name}_fork", kernel, bits, [name], copies)] if copies else []

    entry = {"name": INPUT, "class_name": "InputLayer", "input_shape": list(graph.input.shape)}
    layers = [HlsLayer(entry, {"Precision": {"result": _type(PORT_BITS)}}, [], {INPUT: plan.depths[INPUT]})]
    layers += fork(INPUT, graph.input, PORT_BITS)
    for node, (source, *_), output in graph.steps():
        inputs = plan.inputs[node.name]
        if isinstance(node, Conv | MaxPool) and node.kernel > 1:
            layers.append(_padding(node, source, output, inputs))
            inputs = [*layers[-1].fifos]
        if isinstance(node, Conv):
            layers.append(_sums(node, source, output, inputs, budget))
            inputs = [*layers[-1].fifos]
        kernel = _last_kernel(node, source, output, interval(output, budget))
        bits = PORT_BITS if node is graph.nodes[-1] else output.bits
        fifos = {node.name: plan.depths[node.name]}
        layers += [
            _own_layer(node.name, kernel, bits, inputs, fifos, traced=True),
            *fork(node.name, output, bits),
        ]
    layers[-1].attributes["is_output"] = True
    return layers


def _last_kernel(node: Node, source: Stream, output: Stream, clocks: int) -> Kernel:
    def plain(function: str, **settings: int) -> Kernel:
        return Kernel(function=function, shape=output.shape, settings=settings)

    match node:
        case Conv():
            return _activation(node, source, output, clocks)
        case SqueezeExcite():
            return _squeeze_excite(node, source, clocks)
        case Slice():
            return plain("slice", pixels=output.pixels, first=node.first)
        case Concat():
            return plain("concatenate", pixels=output.pixels)
        case Add():
            return plain("add", pixels=output.pixels, bits=output.bits, zero_point=node.zero_point)
        case MaxPool():
            height, width = padded_size(node, source, output)
            return plain("max_pool", in_height=height, in_width=width, kernel=node.kernel)
        case Upsample():
            return plain("upsample", in_height=source.height, in_width=source.width)


def _padding(node: Conv | MaxPool, source: Stream, output: Stream, inputs: list[str]) -> HlsLayer:
    name, (height, width) = f"{node.name}_pad", padded_size(node, source, output)
    settings = {
        "in_height": source.height,
        "in_width": source.width,
        "out_height": height,
        "out_width": width,
        "margin": node.kernel // 2,
        "pad_code": node.pad_code if isinstance(node, Conv) else 0,  # the lowest code changes no maximum
    }
    kernel = Kernel(function="pad", shape=(height, width, source.channels), settings=settings)
    return _own_layer(name, kernel, source.bits, inputs, {name: SHORT_FIFO})


def _sums(node: Conv, source: Stream, output: Stream, inputs: list[str], budget: int) -> HlsLayer:
    name, (height, width) = f"{node.name}_sums", padded_size(node, source, output)
    attributes = {
        "name": name,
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
    return HlsLayer(attributes, config, inputs, {name: SHORT_FIFO})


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


def _own_layer(
    name: str, kernel: Kernel, bits: int, inputs: list[str], fifos: dict[str, int], *, traced: bool = False
) -> HlsLayer:
    attributes = {"name": name, "class_name": SwathLayer.__name__, "kernel": kernel, "is_output": False}
    return HlsLayer(attributes, {"Precision": {"result": _type(bits)}, "Trace": traced}, inputs, fifos)


def _type(bits: int, *, signed: bool = False) -> str:
    return f"ap_{'' if signed else 'u'}int<{bits}>"
