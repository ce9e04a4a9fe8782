"""A fast stand-in for the fabric, for benchmarks and soaks: the shell's registers and packets, no network."""

import math
import time
import zlib
from collections import deque
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...graph.bundle import EcuBundle, Features, Instances, Layer
from ...graph.graph import INPUT
from ...graph.packet import TRAILER, packet_bytes
from ...graph.registers import MAP_VERSION, REGISTERS, Flag, Source
from ...graph.settings import Sensor
from ...graph.stream import Stream, unpack
from ...host.ecu.bundles import save_vectors
from .overlay_file import write_overlay
from .shell import Transfer

_MAX_IN_FLIGHT = 4
_ADDRESS = {name: register.address for name, register in REGISTERS.items()}


def stand_in_features(source: NDArray[np.uint8], size: int) -> bytes:
    """The source's CRC-32 over and over, so that a result shows which tile it came from."""
    return (zlib.crc32(source.data).to_bytes(4, "big") * -(-size // 4))[:size]


def stand_in_bundle(side: int, design_id: str = "57a2d120-0000f00d") -> EcuBundle:
    """Shaped like the shipped stem: at 640, its tiles have 409,600 bytes of features."""
    features = Stream(height=side // 4, width=side // 4, channels=32, bits=4)
    return EcuBundle(
        name=f"stand-in-{side}",
        design_id=design_id,
        core="stand-in",
        clock_mhz=250,
        camera_mhz=100,
        register_map=MAP_VERSION,
        tile=Stream(height=side, width=side, channels=3, bits=8),
        sensor=Sensor(),
        layers=(Layer(name="features", stream=features),),
        outputs=(Features(name="features", stream=features, exponent=0, zero_point=0),),
        classes=("mark",),
        metres_per_pixel=0,
        instances=Instances(fabric="fabric", dma="dma", intc="intc"),
    )


def write_stand_in(
    bundle: EcuBundle, folder: Path, *, seconds: float = 0, fault_share: float = 0, seed: int = 0
) -> Path:
    """A tile takes `seconds`, and `fault_share` of the DMA's transfers go wrong."""
    write_overlay(
        bundle,
        folder,
        {"design_id": bundle.design_id, "seconds": seconds, "fault_share": fault_share, "seed": seed},
    )
    tile, stream = (
        np.random.default_rng(0).integers(0, 256, bundle.tile.shape, np.uint8),
        bundle.layers[0].stream,
    )
    packed = np.frombuffer(stand_in_features(tile, stream.packed_bytes), np.uint8)
    features = unpack(packed, stream.bits, stream.values).reshape(stream.shape)
    save_vectors({INPUT: tile[None], "features": features[None]}, folder)
    return folder


class StandInShell:
    def __init__(self, design_id: str, features: Stream, seconds: float) -> None:
        structure, self._weights = (int(half, 16) for half in design_id.split("-"))
        self._seconds, self._size = seconds, packet_bytes(features) - TRAILER.size
        self.registers = {
            _ADDRESS["id_structure"]: structure,
            _ADDRESS["id_weights"]: self._weights,
            _ADDRESS["build"]: REGISTERS["build"].encode(version=MAP_VERSION),
            _ADDRESS["source"]: Source.DMA,
        }
        self._flying: deque[tuple[float, bytes]] = deque()  # when each packet is due, and what is left of it
        self._free_at, self._tiles = 0.0, 0
        self.camera_flags: deque[Flag] = deque()  # planted, for the next frames
        self._frame = self._features(np.zeros(1, np.uint8))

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

    def _due_bytes(self) -> int:
        size, form = (
            REGISTERS[name].decode(self.read(_ADDRESS[name])) for name in ("dma_size", "dma_format")
        )
        return size["height"] * size["width"] * (form["last_band"] + 1) * (form["wide"] + 1)

    def _features(self, source: NDArray[np.uint8]) -> tuple[bytes, int]:
        features = stand_in_features(source, self._size)
        return features, zlib.crc32(features)

    def _begin(self, now: float, features: tuple[bytes, int], flags: Flag) -> None:
        words = self._tiles, flags, self._weights
        trailer = TRAILER.pack(*words, zlib.crc32(TRAILER.pack(*words, 0), features[1]))
        self._free_at, self._tiles = max(now, self._free_at) + self._seconds, self._tiles + 1
        self._flying.append((self._free_at, features[0] + trailer))
