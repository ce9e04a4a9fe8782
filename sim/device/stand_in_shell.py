"""A fast stand-in for the fabric, for benchmarks and soaks: the shell's registers and packets, no network."""

import math
import time
import zlib
from collections import deque
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ...graph.packet import TRAILER, packet_bytes
from ...graph.registers import MAP_VERSION, REGISTERS, Flag, Source
from ...graph.stream import Stream
from .shell import Transfer

_MAX_IN_FLIGHT = 7  # as much as a deep core holds
_UNLOADED = 0xBAD  # what the tables hold after power-up
_CAMERA_FRAME = np.zeros(1, np.uint8)
_ADDRESS = {name: register.address for name, register in REGISTERS.items()}


def stand_in_features(source: NDArray[np.uint8], size: int, trained: int = 0) -> bytes:
    """A CRC-32 over and over, so that a result shows which tile and which weights it came from."""
    return (zlib.crc32(source.data, trained).to_bytes(4, "big") * -(-size // 4))[:size]


class StandInShell:
    def __init__(self, design_id: str, streams: Sequence[Stream], seconds: float) -> None:
        """With only the first half of `design_id`, it loads its constants, as the RTL core does."""
        structure, *fixed = (int(half, 16) for half in design_id.split("-"))
        self._seconds, self._size = seconds, packet_bytes(streams) - TRAILER.size
        self._loads, self._trained = not fixed, 0 if fixed else _UNLOADED
        self.registers = {
            _ADDRESS["id_structure"]: structure,
            _ADDRESS["id_weights"]: fixed[0] if fixed else 0,
            _ADDRESS["build"]: REGISTERS["build"].encode(version=MAP_VERSION, loads_constants=self._loads),
            _ADDRESS["source"]: Source.DMA,
        }
        self._flying: deque[tuple[float, bytes]] = deque()  # when each packet is due, and what is left of it
        self._free_at, self._tiles = 0.0, 0
        self.camera_flags: deque[Flag] = deque()  # planted, for the next frames
        self._frame = self._features(_CAMERA_FRAME)
        self.most_in_flight = 0

    def read(self, address: int) -> int:
        return self._tiles if address == _ADDRESS["tiles_in"] else self.registers.get(address, 0)

    def write(self, address: int, word: int) -> None:
        if address != _ADDRESS["command"]:
            self.registers[address] = word
        elif REGISTERS["command"].decode(word)["soft_reset"]:
            self._flying.clear()
            self._free_at = 0

    def advance(self, send: Transfer | None, receive: Transfer | None) -> float:
        now, source = time.monotonic(), self.registers[_ADDRESS["source"]]
        if len(self._flying) < _MAX_IN_FLIGHT and source == Source.CAMERA:
            self._begin(now, self._frame, self.camera_flags.popleft() if self.camera_flags else Flag(0))
        elif len(self._flying) < _MAX_IN_FLIGHT and source == Source.DMA and send:
            send.moved, send.ended = len(send.data), True
            self._begin(
                now, self._features(send.data), Flag.SHORT if send.moved < self._due_bytes() else Flag(0)
            )
        elif self._loads and source == Source.CONSTANTS and send and not self._flying:
            send.moved, send.ended = len(send.data), True
            self._load(send.data)
        if not self._flying or not receive or receive.ended or receive.moved == len(receive.data):
            return math.inf
        due, packet = self._flying[0]
        if due > now:
            return due - now
        size = min(len(packet), len(receive.data) - receive.moved)
        receive.data[receive.moved : receive.moved + size] = np.frombuffer(packet, np.uint8, size)
        receive.moved, receive.ended = receive.moved + size, size == len(packet)
        self._flying.popleft()
        if not receive.ended:
            self._flying.appendleft((due, packet[size:]))
        return 0

    def close(self) -> None:
        self._flying.clear()

    def _load(self, packet: NDArray[np.uint8]) -> None:
        structure, trained = packet[:8].view("<u4").tolist()
        if structure == self.registers[_ADDRESS["id_structure"]]:
            self.registers[_ADDRESS["id_weights"]], self._trained = zlib.crc32(packet.data), trained
            self._frame = self._features(_CAMERA_FRAME)

    def _due_bytes(self) -> int:
        size, form = (
            REGISTERS[name].decode(self.read(_ADDRESS[name])) for name in ("dma_size", "dma_format")
        )
        return size["height"] * size["width"] * (form["last_band"] + 1) * (form["wide"] + 1)

    def _features(self, source: NDArray[np.uint8]) -> tuple[bytes, int]:
        features = stand_in_features(source, self._size, self._trained)
        return features, zlib.crc32(features)

    def _begin(self, now: float, features: tuple[bytes, int], flags: Flag) -> None:
        words = self._tiles, flags, self.registers[_ADDRESS["id_weights"]]
        trailer = TRAILER.pack(*words, zlib.crc32(TRAILER.pack(*words, 0), features[1]))
        self._free_at, self._tiles = max(now, self._free_at) + self._seconds, self._tiles + 1
        self._flying.append((self._free_at, features[0] + trailer))
        self.most_in_flight = max(self.most_in_flight, len(self._flying))
