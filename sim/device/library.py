"""The functions of cpp/verilated_fabric.cpp."""

import ctypes
import os
from pathlib import Path
from typing import Any


def load_library(path: Path) -> ctypes.CDLL:
    library, pointer, word, count = ctypes.CDLL(str(path)), ctypes.c_void_p, ctypes.c_uint32, ctypes.c_uint64
    signatures: tuple[tuple[Any, Any, list[Any]], ...] = (
        (library.swath_open, pointer, [ctypes.c_int]),
        (library.swath_write, ctypes.c_int64, [pointer, word, word]),
        (library.swath_read, ctypes.c_int64, [pointer, word]),
        (library.swath_run, count, [pointer, pointer, *[count] * 6]),
        (library.swath_stream, None, [pointer, pointer, pointer, count]),
        (library.swath_close, None, [pointer]),
    )
    for function, result, arguments in signatures:
        function.restype, function.argtypes = result, arguments
    return library


def power_up(library: ctypes.CDLL, folder: Path) -> int:
    """The RTL reads its memory files from the working folder."""
    previous = Path.cwd()
    os.chdir(folder)
    try:
        return int(library.swath_open(1))
    finally:
        os.chdir(previous)
