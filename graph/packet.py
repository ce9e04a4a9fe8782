"""The packet that the shell sends for each tile: each output packed, zeros up to a beat, and a trailer."""

import math
import struct
import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .errors import SwathError
from .registers import Flag
from .stream import Codes, Stream, unpack_frames

BEAT_BYTES = 16
# Tile number, status, the design id's second half, and the CRC-32 of the packet with that last word zero.
TRAILER = struct.Struct("<4I")


@dataclass(frozen=True)
class Trailer:
    tile_number: int
    flags: Flag
    weights_id: int


@dataclass(frozen=True)
class Packet(Trailer):
    features: tuple[Codes, ...]  # a frame of each output


def word_bits(streams: Sequence[Stream]) -> int:
    """The width of the words in which a core hands these outputs to the shell. One output gives pixels."""
    return math.gcd(*(stream.channels * stream.bits for stream in streams))


def packet_bytes(streams: Sequence[Stream]) -> int:
    """Words of zeros follow the features until they end on a beat. A detector's tile never needs any."""
    group = math.lcm(8 * BEAT_BYTES, word_bits(streams))
    return -(-sum(stream.values * stream.bits for stream in streams) // group) * group // 8 + TRAILER.size


def check_packet(data: bytes, streams: Sequence[Stream]) -> Trailer:
    """Refuses a packet of the wrong length or CRC. A flagged one is returned, for the caller to judge."""
    if len(data) != packet_bytes(streams):
        raise SwathError(f"a packet has {len(data):,} bytes, not {packet_bytes(streams):,}")
    number, status, weights_id, crc = TRAILER.unpack(data[-TRAILER.size :])
    if (computed := zlib.crc32(bytes(4), zlib.crc32(memoryview(data)[:-4]))) != crc:
        raise SwathError(f"tile {number} has the CRC {crc:08x}, and its bytes give {computed:08x}")
    return Trailer(number, Flag(status), weights_id)


def read_packet(data: bytes, streams: Sequence[Stream]) -> Packet:
    trailer = check_packet(data, streams)
    features = unpack_frames(np.frombuffer(data, np.uint8), streams)
    return Packet(trailer.tile_number, trailer.flags, trailer.weights_id, features)
