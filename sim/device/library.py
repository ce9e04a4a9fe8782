"""The functions of cpp/verilated_fabric.cpp."""

import ctypes
from pathlib import Path
from typing import Any


class Port(ctypes.Structure):
    """A DMA transfer."""

    _fields_ = (
        ("data", ctypes.c_void_p),
        ("bytes", ctypes.c_uint64),
        ("moved", ctypes.c_uint64),
        ("ended", ctypes.c_uint64),
    )


def load_library(path: Path) -> ctypes.CDLL:
    library, pointer, word, count = ctypes.CDLL(str(path)), ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint64
    signatures: tuple[tuple[Any, Any, list[Any]], ...] = (
        (library.swath_open, pointer, [ctypes.c_int]),
        (library.swath_write, ctypes.c_int64, [pointer, word, word]),
        (library.swath_read, ctypes.c_int64, [pointer, word]),
        (library.swath_run, count, [pointer, pointer, *[count] * 7]),
        (library.swath_stream, None, [pointer, pointer, pointer, count]),
        (library.swath_load, None, [pointer, pointer, count]),
        (library.swath_close, None, [pointer]),
    )
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return library
