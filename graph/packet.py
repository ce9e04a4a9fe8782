"""The packet that the shell sends for each tile: packed features, zeros up to a whole beat, and a trailer."""

import math
import struct
import zlib
from dataclasses import dataclass

import numpy as np

from .errors import SwathError
from .registers import Flag
from .stream import Codes, Stream, unpack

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
    features: Codes


def padded_pixels(stream: Stream) -> int:
    """Pixels of zeros follow the frame until it ends on a beat. A detector's tile never needs any."""
    group = 8 * BEAT_BYTES // math.gcd(8 * BEAT_BYTES, stream.channels * stream.bits)
    return -(-stream.pixels // group) * group


def packet_bytes(stream: Stream) -> int:
    return padded_pixels(stream) * stream.channels * stream.bits // 8 + TRAILER.size


def check_packet(data: bytes, stream: Stream) -> Trailer:
    """Refuses a packet of the wrong length or CRC. A flagged one is returned, for the caller to judge."""
    if len(data) != packet_bytes(stream):
        raise SwathError(f"a packet has {len(data):,} bytes, not {packet_bytes(stream):,}")
    number, status, weights_id, crc = TRAILER.unpack(data[-TRAILER.size :])
    if (computed := zlib.crc32(bytes(4), zlib.crc32(memoryview(data)[:-4]))) != crc:
        raise SwathError(f"tile {number} has the CRC {crc:08x}, and its bytes give {computed:08x}")
    return Trailer(number, Flag(status), weights_id)


def read_packet(data: bytes, stream: Stream) -> Packet:
    trailer = check_packet(data, stream)
    features = unpack(np.frombuffer(data, np.uint8), stream.bits, stream.values).reshape(stream.shape)
    return Packet(trailer.tile_number, trailer.flags, trailer.weights_id, features)
