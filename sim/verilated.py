"""The RTL core, compiled by Verilator into a library, for whole tiles."""

import ctypes
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..graph.errors import SwathError
from ..graph.graph import INPUT, Graph
from ..graph.stream import Codes, Stream, pack, unpack
from ..hw.cache import read_files
from ..hw.core import instances, render
from ..hw.folding import Folding
from .verilate import verilate

QUIET_CYCLES = 1_000_000  # with no beat on any stream, after which the core counts as hung
_SLICE_CYCLES = 100_000  # between looks at that, and at Ctrl-C

_HERE = Path(__file__).parent
_FLAGS = [
    *("-O3", "--x-assign", "fast", "-CFLAGS", "-fPIC"),
    # Its own C++ runtime, hidden: PyTorch may already have loaded an older one.
    *("-LDFLAGS", "-shared -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL"),
]


class _Tap(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("beat_bytes", ctypes.c_uint64),
        ("frame_beats", ctypes.c_uint64),
        ("frame_ends", ctypes.c_void_p),
        ("beats", ctypes.c_uint64),
        ("stalls", ctypes.c_uint64),
        ("last_beat_cycle", ctypes.c_uint64),
    )


@dataclass(frozen=True)
class Traffic:
    """What crossed one stream in a run."""

    codes: Codes  # a frame for each tile
    frame_ends: list[int]  # the cycle of each frame's last beat
    beats: int
    bits: int
    stalls: int


class VerilatedCore:
    """Runs the files in `folder`, which `write_core` made from `graph` and `foldings`."""

    def __init__(self, graph: Graph, foldings: dict[str, Folding], folder: Path) -> None:
        streams, wired = graph.streams(), instances(graph, foldings)
        self._folder = folder.absolute()
        for instance in wired:
            for name in instance.memories:
                # Verilator would only warn, and compute with garbage.
                if not (path := folder / f"{instance.name}_{name}.mem").is_file():
                    raise SwathError(f"the memory file {path} is missing")

        last = streams[graph.nodes[-1].name]
        # The last layer is read at the core's own port, so that everything after it is checked too.
        self._taps: dict[str, tuple[str, Stream, int]] = {
            INPUT: ("s_axis", graph.input, graph.input.channels),
            **{name: (name, streams[name], folding.out_lanes) for name, folding in foldings.items()},
        }
        self._taps[graph.nodes[-1].name] = ("m_axis", last, last.channels)
        widths = {wire: lanes * stream.bits for wire, stream, lanes in self._taps.values()}
        self._slot_bytes = 4 * -(-max(widths.values()) // 32)
        probe = render(
            _HERE / "templates", "swath_probe.sv.jinja", taps=widths, slot_bits=8 * self._slot_bytes
        )
        files = read_files(folder, "*.sv") | read_files(_HERE / "cpp", "verilated_core.cpp")
        self._library = _load(files | {"swath_probe.sv": probe.encode()})

    def trace(self, tiles: Codes) -> dict[str, Codes]:
        """Every layer's output for a stack of tiles."""
        return {name: traffic.codes for name, traffic in self.run(tiles).items() if name != INPUT}

    def run(self, tiles: Codes) -> dict[str, Traffic]:
        """Sends the tiles back to back from reset, with a sink that is always ready. Cycles count from 1."""
        frames = len(tiles)
        taps, buffers, ends = (_Tap * len(self._taps))(), [], np.zeros((len(self._taps), frames), np.uint64)
        for index, (_, stream, lanes) in enumerate(self._taps.values()):
            beats, beat_bytes = stream.values // lanes, -(-lanes * stream.bits // 8)
            if index == 0:
                stream.check(tiles)
                buffers.append(np.ascontiguousarray(pack(tiles.reshape(-1, lanes), stream.bits)))
            else:
                buffers.append(np.zeros((frames * beats, beat_bytes), np.uint8))
            taps[index] = _Tap(buffers[index].ctypes.data, beat_bytes, beats, ends[index].ctypes.data)

        self._clock(taps, frames)
        return {
            name: Traffic(
                codes=unpack(buffer, stream.bits, lanes).reshape(frames, *stream.shape),
                frame_ends=frame_ends.tolist(),
                beats=tap.beats,
                bits=tap.beats * lanes * stream.bits,
                stalls=tap.stalls,
            )
            for (name, (_, stream, lanes)), tap, buffer, frame_ends in zip(
                self._taps.items(), taps, buffers, ends, strict=True
            )
        }

    def _clock(self, taps: ctypes.Array[_Tap], frames: int) -> None:
        previous = Path.cwd()
        os.chdir(self._folder)
        try:
            core = self._library.swath_open(1)
        finally:
            os.chdir(previous)
        try:
            while taps[-1].beats < frames * taps[-1].frame_beats:
                cycle = self._library.swath_run(
                    core, taps, len(taps), self._slot_bytes, frames, _SLICE_CYCLES
                )
                if cycle - max(tap.last_beat_cycle for tap in taps) > QUIET_CYCLES:
                    raise SwathError(f"the RTL core hung; beats so far: {self._progress(taps, frames)}")
        finally:
            self._library.swath_close(core)
        if any(tap.beats != frames * tap.frame_beats for tap in taps):
            raise SwathError(f"the RTL core lost or made up beats: {self._progress(taps, frames)}")

    def _progress(self, taps: ctypes.Array[_Tap], frames: int) -> str:
        return ", ".join(
            f"{name} {tap.beats:,} of {frames * tap.frame_beats:,}"
            for name, tap in zip(self._taps, taps, strict=True)
        )


def _load(files: dict[str, bytes]) -> ctypes.CDLL:
    library = ctypes.CDLL(
        str(verilate("the Verilated core", files, "swath_probe", options=_FLAGS, optimise=True))
    )
    library.swath_open.restype = ctypes.c_void_p
    library.swath_run.restype = ctypes.c_uint64
    library.swath_run.argtypes = [ctypes.c_void_p, ctypes.POINTER(_Tap), *[ctypes.c_uint64] * 4]
    library.swath_close.argtypes = [ctypes.c_void_p]
    return library
