"""Folding: how much of each layer works at once, chosen for the fewest DSPs that keep the rate."""

import math
from dataclasses import dataclass, replace

from ..graph import arithmetic as arith
from ..graph.errors import SwathError
from ..graph.graph import Graph
from ..graph.nodes import Conv, Node, ScaledTable, SqueezeExcite
from ..graph.stream import Stream
from .board import CAPACITY, CHIP, URAM_DEPTH, URAM_WIDTH

# A last SE drains this much faster than it fills: a few multipliers take most of a frame off the latency.
LAST_SE_SPEEDUP = 4


@dataclass(frozen=True, kw_only=True)
class Folding:
    in_lanes: int  # channels a beat
    out_lanes: int
    cycles: int  # a tile, estimated
    dsps: int  # estimated


@dataclass(frozen=True, kw_only=True)
class ConvFolding(Folding):
    filters: int  # output channels a clock


@dataclass(frozen=True, kw_only=True)
class SeFolding(Folding):
    buffer_lanes: int
    buffer_words: int
    urams: int  # none for a buffer too shallow to fill one


def fold(graph: Graph, budget: int | None = None) -> dict[str, Folding]:
    """`budget` is the most cycles that a tile may take; by default, the fewest that the layers allow."""
    chain = graph.chain()
    floors = {"the input, at one pixel a clock,": graph.input.pixels} | {
        node.name: min(option.cycles for option in _options(node, source, output))
        for node, source, output in chain
    }
    slowest = max(floors, key=floors.__getitem__)
    if budget is None:
        budget = floors[slowest]
    elif budget < floors[slowest]:
        raise SwathError(
            f"the target rate leaves {budget:,} cycles a tile, and {slowest} needs {floors[slowest]:,}; "
            "lower tiles_per_s or the tile's size"
        )

    # From the last layer back, so that each can put out beats as wide as the next one takes.
    foldings: dict[str, Folding] = {}
    next_lanes = chain[-1][2].channels
    for node, source, output in reversed(chain):
        last_se = isinstance(node, SqueezeExcite) and not foldings
        allowed = max(budget // LAST_SE_SPEEDUP, floors[node.name]) if last_se else budget
        fitting = [option for option in _options(node, source, output) if option.cycles <= allowed]
        best = min(fitting, key=lambda option: (option.dsps, option.out_lanes, -option.cycles))
        if isinstance(best, ConvFolding):
            best = replace(best, out_lanes=math.lcm(best.filters, next_lanes))
        foldings[node.name], next_lanes = best, best.in_lanes
    _check_fit(foldings)
    return dict(reversed(foldings.items()))


def products_per_dsp(node: Conv, source: Stream, filters: int) -> int:
    """The same rule as swath_mvu's."""
    return 4 if filters % 2 == 0 and max(node.weight_bits, source.bits) <= 4 else 2


def _options(node: Node, source: Stream, output: Stream) -> list[Folding]:
    if isinstance(node, SqueezeExcite):
        return [_fold_se(node, source, lanes) for lanes in _divisors(source.channels)]
    return [
        _fold_conv(node, source, output, lanes, filters)
        for lanes in _divisors(source.channels)
        for filters in _divisors(output.channels)
    ]


def _fold_conv(node: Conv, source: Stream, output: Stream, lanes: int, filters: int) -> ConvFolding:
    window_beats = output.height * math.ceil(output.width / 2) * (source.channels // lanes)
    clocks_per_beat = max(output.channels // filters, node.kernel + node.stride)
    dot_dsps = 2 * node.kernel**2 * lanes * filters // products_per_dsp(node, source, filters)
    return ConvFolding(
        in_lanes=lanes,
        out_lanes=filters,
        filters=filters,
        cycles=max(source.values // lanes, window_beats * clocks_per_beat),
        dsps=dot_dsps + (2 * filters if isinstance(node.activation, ScaledTable) else 0),
    )


def _fold_se(node: SqueezeExcite, source: Stream, lanes: int) -> SeFolding:
    fitting = [n for n in _divisors(source.channels) if n % lanes == 0 and n * source.bits <= URAM_WIDTH]
    buffer_lanes = max(fitting, default=lanes)
    # Division, the two dense layers with their loading, and the pipelines between them.
    gate_clocks = source.channels * (source.bits + arith.MEAN_FRACTION_BITS + 6 + 2 * node.hidden) + 64
    arriving = math.ceil(gate_clocks * lanes / buffer_lanes)
    words = source.values // buffer_lanes + arriving
    urams = math.ceil(buffer_lanes * source.bits / URAM_WIDTH) * math.ceil(words / URAM_DEPTH)
    return SeFolding(
        in_lanes=lanes,
        out_lanes=lanes,
        cycles=max(source.values // lanes, gate_clocks),
        dsps=lanes + 2,
        buffer_lanes=buffer_lanes,
        buffer_words=words,
        urams=urams if words > URAM_DEPTH else 0,
    )


def _check_fit(foldings: dict[str, Folding]) -> None:
    dsps = {name: folding.dsps for name, folding in foldings.items()}
    urams = {name: folding.urams for name, folding in foldings.items() if isinstance(folding, SeFolding)}
    for needs, capacity, unit, way_out in (
        (dsps, CAPACITY.dsp, "DSP48E2", "set a lower tiles_per_s, or use 4 bits"),
        (urams, CAPACITY.uram, "URAM", "use a smaller tile, or fewer output bits"),
    ):
        if sum(needs.values()) > capacity:
            largest = max(needs, key=needs.__getitem__)
            raise SwathError(
                f"the design needs {sum(needs.values()):,} {unit} ({needs[largest]:,} in {largest}) "
                f"and the {CHIP} has {capacity:,}; {way_out}"
            )


def _divisors(number: int) -> list[int]:
    return [n for n in range(1, number + 1) if number % n == 0]
