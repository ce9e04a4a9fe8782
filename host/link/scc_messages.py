"""What the ECU and an SCC say to each other.

A message is one ZeroMQ frame: a header, a record and a CRC-32. A tile's packet follows as a second frame,
just as it left the fabric, so the fabric's own CRC guards it all the way to the GPU.
"""

import struct
import zlib
from dataclasses import dataclass

import numpy as np

from .faults import Cause, Fault
from .wire import BOX, F64, U16, U32, CauseCode, Record, pack_design, unpack_design

VERSION = 1
MAX_FRAME_BYTES = 64 * 2**20
PLACED_BOX = np.dtype([("tile", ">u4"), ("found", BOX)])

_MAGIC = b"SWTH"
_HEADER = struct.Struct(">4sBB8sQ")  # magic, version, kind, design id, request number
_CRC = struct.Struct(">I")


@dataclass(frozen=True)
class Hello(Record):
    """The heartbeat."""


@dataclass(frozen=True)
class Ready(Record):
    """`held` names the sender's requests that await an answer, so that a lost one shows at once."""

    designs: U16
    listed: bytes  # the design ids, then the held request numbers, at 8 bytes each

    @classmethod
    def of(cls, designs: list[str], held: list[int]) -> "Ready":
        return cls(
            len(designs), b"".join([*map(pack_design, designs), *(n.to_bytes(8, "big") for n in held)])
        )

    def contents(self) -> tuple[set[str], set[int]]:
        items = [self.listed[at : at + 8] for at in range(0, len(self.listed), 8)]
        held = {int.from_bytes(item, "big") for item in items[self.designs :]}
        return set(map(unpack_design, items[: self.designs])), held


@dataclass(frozen=True)
class Detect(Record):
    """The picture fills `height` and `width` of the tile; the rest is padding."""

    confidence: F64
    overlap: F64
    height: U16
    width: U16
    mask: bytes = b""


@dataclass(frozen=True)
class Found(Record):
    boxes: bytes  # of BOX, best first


@dataclass(frozen=True)
class Divide(Record):
    """Asks for the tiles of a picture."""

    height: U32
    width: U32


@dataclass(frozen=True)
class Areas(Record):
    corners: bytes  # left, top, right and bottom of each tile, at 4 bytes each


@dataclass(frozen=True)
class Merge(Record):
    """Asks for a picture's boxes, from those of its tiles."""

    height: U32
    width: U32
    boxes: bytes  # of PLACED_BOX


@dataclass(frozen=True)
class Failed(Record):
    cause: CauseCode
    text: str


_KINDS: tuple[type[Record], ...] = (Hello, Ready, Detect, Found, Divide, Areas, Merge, Failed)


@dataclass(frozen=True)
class Message:
    design: str
    request: int  # an answer repeats it; 0 where it could not be read
    body: Record

    def pack(self) -> bytes:
        kind = _KINDS.index(type(self.body))
        data = _HEADER.pack(_MAGIC, VERSION, kind, pack_design(self.design), self.request) + self.body.pack()
        if len(data) + _CRC.size > MAX_FRAME_BYTES:
            raise Fault(
                Cause.INVALID, f"a message of {len(data):,} bytes is over the {MAX_FRAME_BYTES:,} limit"
            )
        return data + _CRC.pack(zlib.crc32(data))

    @staticmethod
    def unpack(data: bytes) -> "Message":
        if len(data) < _HEADER.size + _CRC.size or not data.startswith(_MAGIC):
            raise Fault(Cause.MALFORMED, "not a message between an ECU and an SCC")
        if _CRC.pack(zlib.crc32(data[: -_CRC.size])) != data[-_CRC.size :]:
            raise Fault(Cause.CORRUPT, "a message failed its CRC")
        _, version, kind, design, request = _HEADER.unpack_from(data)
        if version != VERSION:
            raise Fault(Cause.UNSUPPORTED, f"a message has version {version}, and this Swath has {VERSION}")
        if kind >= len(_KINDS):
            raise Fault(Cause.UNSUPPORTED, f"there is no message of kind {kind}")
        return Message(unpack_design(design), request, _KINDS[kind].unpack(data[_HEADER.size : -_CRC.size]))
