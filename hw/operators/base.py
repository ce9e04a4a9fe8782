"""What every operator tells the planner and the generator."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from ...graph.nodes import Node
from ...graph.stream import Stream
from ..board import Resources
from ..memories import Memory
from ..plan import Folding
from ..ram import Ram

OwnNode = TypeVar("OwnNode", bound=Node)

PIPELINE_CLOCKS = 8  # through a kernel with no arithmetic to speak of


class Lag(NamedTuple):
    """How far a kernel's output runs behind its input, when both flow evenly."""

    frames: float = 0
    clocks: int = PIPELINE_CLOCKS
    unheld: float = 0  # the frames of that lag which its own memory can't hold


@dataclass(frozen=True)
class Operator(ABC, Generic[OwnNode]):
    module: ClassVar[str]
    has_tables: ClassVar[bool] = False

    node: OwnNode
    inputs: tuple[Stream, ...]
    output: Stream

    @property
    def source(self) -> Stream:
        return self.inputs[0]

    def foldings(self) -> list[Folding]:
        """Every legal one, with no kinds of memory yet."""
        return [Folding(lanes=lanes) for lanes in divisors(math.gcd(*(s.channels for s in self.inputs)))]

    def cycles(self, folding: Folding) -> int:
        """For a tile, when it is never kept waiting."""
        return max(self.source.values, self.output.values) // folding.lanes

    def lag(self) -> Lag:
        return Lag()

    def rams(self, folding: Folding) -> dict[str, list[Ram]]:
        """The memories whose kind the plan chooses, by their key in it."""
        return {}

    @abstractmethod
    def logic(self, folding: Folding) -> Resources:
        """All but those memories. The LUTs are fitted to Yosys's counts."""

    @abstractmethod
    def parameters(self, folding: Folding) -> dict[str, int]: ...

    def tables(self, folding: Folding) -> list[Memory]:
        """The trained constants, in the order of the kernel's table numbers."""
        return []

    def cost(self, folding: Folding) -> Resources:
        rams = self.rams(folding).items()
        return sum((ram.cost(folding.kind(role)) for role, each in rams for ram in each), self.logic(folding))


def divisors(number: int) -> list[int]:
    return [n for n in range(1, number + 1) if number % n == 0]


def fifo_luts(width: int, depth: int) -> int:
    """Of swath_fifo."""
    return Ram(width, depth).cost().lut + 4 * depth.bit_length() + 2


def outlet_luts(width: int, latency: int) -> int:
    return fifo_luts(width, latency + 5) + 12


@dataclass(frozen=True)
class Window:
    """The rules of swath_window, for the operators that begin with it."""

    source: Stream
    kernel: int
    stride: int

    @property
    def span(self) -> int:
        """Both the rows in its ring, and the clocks that it takes for a beat."""
        return self.kernel + self.stride

    def cycles(self, lanes: int, clocks_a_beat: int) -> int:
        """Where the next stage takes `clocks_a_beat`."""
        rows, pairs = -(-self.source.height // self.stride), -(-self.source.width // (2 * self.stride))
        beats = pairs * self.source.channels // lanes
        return max(self.source.values // lanes, rows * max(beats * clocks_a_beat, beats * self.span + 1))

    def lag(self, clocks: int) -> Lag:
        height, pad = self.source.height, self.kernel // 2
        tops = np.arange(0, height, self.stride) - pad
        needed = np.append(tops[:-1] + max(self.kernel, self.stride), height).clip(max=height)
        ahead = (needed / height - np.arange(len(tops)) / len(tops)).max()
        # A row may enter once the output rows that use its place in the ring have left.
        freed = np.arange(1, height + 1)
        rows_out = np.searchsorted(np.append(tops.clip(min=0), height), freed)
        held = ((freed - 1 + self.span) / height - rows_out / len(tops)).min()
        return Lag(float(ahead), clocks, max(0.0, round(float(ahead - held), 9)))

    def rows(self, lanes: int) -> list[Ram]:
        return [Ram(lanes * self.source.bits, self.source.width * self.source.channels // lanes)] * self.span

    def luts(self, lanes: int) -> int:
        word = lanes * self.source.bits
        select = self.kernel * word * -(-(self.span + 1) // 3)
        return 90 + 12 * self.kernel + select + outlet_luts(self.kernel * self.span * word, 3)


def unpair_luts(output: Stream, bits: int, in_lanes: int, out_lanes: int) -> int:
    lanes = math.lcm(in_lanes, out_lanes)
    word = lanes * bits
    return 20 + 2 * fifo_luts(word, 2 * output.channels // lanes) + word * (2 if lanes > out_lanes else 1)
