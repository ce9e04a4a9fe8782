"""Generating the RTL core: a top module that wires the kernels, and their memory files."""

from dataclasses import dataclass, field
from pathlib import Path

from ..graph.errors import SwathError
from ..graph.graph import Graph
from ..graph.nodes import Conv, SqueezeExcite, Thresholds
from ..graph.stream import Stream
from .folding import ConvFolding, Folding, SeFolding
from .hdl import TEMPLATES, render
from .memories import Memory, conv_memories, se_memories

CORE = "swath_core"

_LUTRAM_DEPTH = 64


@dataclass(frozen=True)
class Instance:
    """A kernel in the top module. Its output stream has its name."""

    name: str
    module: str
    parameters: dict[str, int | str]
    out_width: int
    memories: dict[str, Memory] = field(default_factory=dict)


def instances(graph: Graph, foldings: dict[str, Folding]) -> list[Instance]:
    """The kernels in stream order. The core takes and gives one whole pixel a beat."""
    wired: list[Instance] = []
    width = graph.input.channels * graph.input.bits
    for node, source, _ in graph.chain():
        folding = foldings[node.name]
        wired += _resize(f"{node.name}__in", width, folding.in_lanes * source.bits)
        if isinstance(node, Conv):
            assert isinstance(folding, ConvFolding)
            wired.append(conv_instance(node, source, folding))
        else:
            assert isinstance(folding, SeFolding)
            wired.append(se_instance(node, source, folding))
        width = wired[-1].out_width
    output = graph.streams()[node.name]
    return wired + _resize(f"{node.name}__out", width, output.channels * output.bits)


def write_core(graph: Graph, foldings: dict[str, Folding], folder: Path) -> None:
    """Writes swath_core.sv and the .mem files."""
    streams = {node.name: output for node, _, output in graph.chain()}
    wired = instances(graph, foldings)
    for instance in wired:
        write_memories(instance.memories, instance.name, folder)
    top = render(
        TEMPLATES,
        f"{CORE}.sv.jinja",
        source=graph.input,
        output=graph.chain()[-1][2],
        instances=wired,
        beats={name: stream.values // foldings[name].out_lanes for name, stream in streams.items()},
    )
    (folder / f"{CORE}.sv").write_text(top, encoding="utf-8")


def check_memories(graph: Graph, foldings: dict[str, Folding], folder: Path) -> None:
    """Simulators and Vivado only warn of a missing or short memory file, and then compute with garbage."""
    for instance in instances(graph, foldings):
        for name, memory in instance.memories.items():
            path = folder / f"{instance.name}_{name}.mem"
            if not path.is_file():
                raise SwathError(f"the memory file {path} is missing")
            if (words := len(path.read_bytes().split())) != len(memory.entries):
                raise SwathError(f"the memory file {path} has {words} words, not {len(memory.entries)}")


def write_memories(memories: dict[str, Memory], prefix: str, folder: Path) -> None:
    for name, memory in memories.items():
        (folder / f"{prefix}_{name}.mem").write_text(memory.hex(), encoding="ascii")


def conv_instance(node: Conv, source: Stream, folding: ConvFolding) -> Instance:
    activation, sum_bits = node.activation, node.accumulator_bits(source)
    parameters: dict[str, int | str] = {
        "HEIGHT": source.height,
        "WIDTH": source.width,
        "INPUTS": source.channels,
        "OUTPUTS": len(node.weights),
        "KERNEL": node.kernel,
        "STRIDE": node.stride,
        "INPUT_BITS": source.bits,
        "WEIGHT_BITS": node.weight_bits,
        "SUM_BITS": sum_bits,
        "OUTPUT_BITS": activation.bits,
        "IN_LANES": folding.in_lanes,
        "FILTERS": folding.filters,
        "OUT_LANES": folding.out_lanes,
        "PAD_CODE": node.pad_code,
        "PREFIX": node.name,
    }
    if isinstance(activation, Thresholds):
        parameters["STEPS"] = activation.thresholds.shape[1]
    else:
        parameters |= {"STEPS": 0, "SHIFT": activation.shift}
    memories = conv_memories(node, folding.in_lanes, folding.filters, sum_bits)
    return Instance(node.name, "swath_conv", parameters, folding.out_lanes * activation.bits, memories)


def se_instance(node: SqueezeExcite, source: Stream, folding: SeFolding) -> Instance:
    small = "block" if folding.buffer_words > _LUTRAM_DEPTH else "distributed"
    parameters: dict[str, int | str] = {
        "PIXELS": source.pixels,
        "CHANNELS": source.channels,
        "HIDDEN": node.hidden,
        "BITS": source.bits,
        "LANES": folding.in_lanes,
        "BUFFER_LANES": folding.buffer_lanes,
        "BUFFER_WORDS": folding.buffer_words,
        "BUFFER_STYLE": "ultra" if folding.urams else small,
        "REDUCE_SHIFT": node.reduce.shift,
        "EXPAND_SHIFT": node.expand.shift,
        "INPUT_ZERO": node.input_zero,
        "OUTPUT_ZERO": node.output_zero,
        "SHIFT": node.shift,
        "PREFIX": node.name,
    }
    return Instance(node.name, "swath_se", parameters, folding.out_lanes * source.bits, se_memories(node))


def _resize(name: str, in_width: int, out_width: int) -> list[Instance]:
    if in_width == out_width:
        return []
    return [Instance(name, "swath_resize", {"IN_WIDTH": in_width, "OUT_WIDTH": out_width}, out_width)]
