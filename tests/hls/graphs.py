"""Graphs for the hls4ml core, which has one output."""

from dataclasses import replace
from functools import cache

from swath.detector.models import create_model
from swath.detector.weights import LayerBits
from swath.graph.nodes import Output
from swath.quant.lower import outline
from swath.quant.model import fabric_part, quantize_layers


def ending_at(graph, name):
    """The nodes that `name` depends on, with it as the only output."""
    needed = {name}
    for node in reversed(graph.nodes):
        if node.name in needed:
            needed.update(node.sources)
    nodes = tuple(node for node in graph.nodes if node.name in needed)
    return replace(graph, nodes=nodes, outputs=(Output(source=name, exponent=0, zero_point=0),))


@cache
def backbone():
    """The structure of yolov8n-ctam-se through SPPF, at full size and 4 bits."""
    model = create_model("yolov8n-ctam-se", 1)
    quantize_layers(model.layers, [LayerBits(weight_bits=4, output_bits=4)] * 10)
    return outline(fabric_part(model), 640, 640)
