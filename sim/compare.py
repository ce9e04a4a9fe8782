"""Holding a core's outputs to the golden model's, with no tolerance."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..graph.stream import Codes


@dataclass(frozen=True)
class Check:
    backend: str
    layer: str
    values: int
    mismatches: int
    first_mismatch: str | None


def compare(backend: str, golden: Mapping[str, Codes], core: Mapping[str, Codes]) -> list[Check]:
    """A check for each layer of `golden`. Both hold stacks of frames."""
    return [_compare_layer(backend, layer, expected, core[layer]) for layer, expected in golden.items()]


def _compare_layer(backend: str, layer: str, expected: Codes, got: Codes) -> Check:
    if got.shape != expected.shape:
        return Check(backend, layer, expected.size, expected.size, f"shape {got.shape}, not {expected.shape}")
    wrong, first = got != expected, None
    if wrong.any():
        where = tile, row, column, channel = np.unravel_index(wrong.argmax(), wrong.shape)
        first = (
            f"tile {tile}, row {row}, column {column}, channel {channel}: {got[where]}, not {expected[where]}"
        )
    return Check(backend, layer, expected.size, int(wrong.sum()), first)
