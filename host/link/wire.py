"""Records as bytes: big-endian fields with no gaps, then at most one field of any length."""

import enum
import struct
from dataclasses import dataclass, fields
from functools import cache
from typing import Annotated, Any, TypeVar, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from .faults import Cause, Fault

U8 = Annotated[int, "B"]
U16 = Annotated[int, "H"]
U32 = Annotated[int, "I"]
U64 = Annotated[int, "Q"]
F64 = Annotated[float, "d"]
Bool = Annotated[bool, "?"]
CauseCode = Annotated[Cause, "B"]

BOX = np.dtype([("box", ">f4", 4), ("score", ">f4"), ("class", ">u2")])
Boxes = NDArray[np.void]  # of BOX

MAX_TEXT_BYTES = 2000  # so that any message fits a packet
ANY_DESIGN = "00000000-00000000"

R = TypeVar("R", bound="Record")


@dataclass(frozen=True)
class Record:
    def pack(self) -> bytes:
        layout = self._layout()
        try:
            head = layout.head.pack(*(getattr(self, name) for name in layout.kinds))
        except struct.error as error:
            raise Fault(Cause.INVALID, f"{type(self).__name__} can't hold its values: {error}") from None
        tail = getattr(self, layout.tail) if layout.tail else b""
        return head + (tail.encode(errors="replace")[:MAX_TEXT_BYTES] if isinstance(tail, str) else tail)

    @classmethod
    def unpack(cls: type[R], data: bytes) -> R:
        layout = cls._layout()
        size = layout.head.size
        if len(data) < size or (len(data) > size and not layout.tail):
            raise Fault(Cause.MALFORMED, f"{cls.__name__} has {size} bytes of fields, not {len(data)}")
        try:
            values = {
                name: kind(value) if issubclass(kind, enum.Enum) else value
                for (name, kind), value in zip(
                    layout.kinds.items(), layout.head.unpack_from(data), strict=True
                )
            }
        except ValueError as error:
            raise Fault(Cause.MALFORMED, f"{cls.__name__}: {error}") from None
        if layout.tail:
            values[layout.tail] = (
                printable(data[size:].decode(errors="replace")) if layout.tail_is_text else data[size:]
            )
        return cls(**values)

    @classmethod
    @cache
    def _layout(cls) -> "_Layout":
        return _lay_out(cls)


def pack_design(design_id: str) -> bytes:
    return bytes.fromhex(design_id.replace("-", ""))


def unpack_design(data: bytes) -> str:
    return data.hex("-", 4)


def unpack_boxes(data: bytes) -> Boxes:
    if len(data) % BOX.itemsize:
        raise Fault(Cause.MALFORMED, f"{len(data)} bytes are not a whole number of boxes")
    return np.frombuffer(data, BOX)


def pack_mask(valid: NDArray[np.bool_]) -> bytes:
    """Nothing, where every pixel holds data."""
    return b"" if valid.all() else np.packbits(valid).tobytes()


def mask_bytes(height: int, width: int) -> int:
    return -(-height * width // 8)


def unpack_mask(data: bytes, height: int, width: int) -> NDArray[np.bool_]:
    if not data:
        return np.ones((height, width), bool)
    if len(data) != mask_bytes(height, width):
        raise Fault(Cause.MALFORMED, f"{len(data)} bytes are not a mask of {height}×{width}")
    return np.unpackbits(np.frombuffer(data, np.uint8), count=height * width).reshape(height, width) > 0


def printable(text: str) -> str:
    """A peer's text, or a file's name, ends up on terminals and in logs."""
    return "".join(c if c.isprintable() else "?" for c in text)


@dataclass(frozen=True)
class _Layout:
    head: struct.Struct
    kinds: dict[str, Any]
    tail: str
    tail_is_text: bool


def _lay_out(record: type) -> _Layout:
    hints = get_type_hints(record, include_extras=True)
    names = [field.name for field in fields(record)]
    tail = next((name for name in names if hints[name] in (bytes, str)), "")
    fixed = {name: get_args(hints[name]) for name in names if name != tail}
    head = struct.Struct(">" + "".join(code for _, code in fixed.values()))
    return _Layout(head, {name: kind for name, (kind, _) in fixed.items()}, tail, hints.get(tail) is str)
