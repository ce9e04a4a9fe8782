"""The stretch: which of a scene's values become black, and which white."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_SURVEYED_PIXELS = 2_000_000
# Raw samples follow the light, and leave most ground near black; pictures, and so training, are brighter.
DARKEST_MEDIAN = 0.35
MAX_GAMMA = 2.2
# A picture's darkest ground is not black: making it so would raise the contrast past training's.
FOOT_ROOM = 0.25


@dataclass(frozen=True)
class Percentiles:
    # Not the mapmaker's 2 and 98: aircraft and ships are often a scene's brightest pixels.
    low: float = 0.1
    high: float = 99.9


@dataclass(frozen=True)
class Levels:
    """For red, green and blue, in the file's own units."""

    lows: tuple[float, ...]
    highs: tuple[float, ...]
    gamma: float = 1  # above 1, it brightens what lies between


@dataclass(frozen=True)
class Exposure:
    """What the fabric's preprocessing must do to a scene's samples, for red, green and blue."""

    bands: tuple[int, ...] = (0, 1, 2)
    lows: tuple[int, ...] = (0, 0, 0)
    highs: tuple[int, ...] = (255, 255, 255)
    gamma: float = 1


def measure_levels(pieces: Iterable[NDArray[Any]], percentiles: Percentiles | None) -> Levels:
    """`pieces` hold a scene's valid pixels, each as (pixels, 1 or 3 bands). Given `percentiles` are taken
    exactly; without them, the scene gets the tones of an ordinary picture."""
    survey = _thin(pieces)
    ranges = [
        _range(band[np.isfinite(band)].astype(np.float64), percentiles or Percentiles()) for band in survey.T
    ]
    lows, medians, highs = np.array(ranges * (3 // len(ranges))).T
    gamma = 1.0
    if percentiles is None:
        lows = np.maximum(lows - FOOT_ROOM * (highs - lows), np.minimum(lows, 0))
        lows = lows if survey.dtype.kind == "f" else lows.round()
        median = np.mean((medians - lows) / (highs - lows)) if (highs > lows).all() else 1
        if 0 < median < DARKEST_MEDIAN:
            gamma = round(min(math.log(median) / math.log(DARKEST_MEDIAN), MAX_GAMMA), 2)
    return Levels(tuple(lows.tolist()), tuple(highs.tolist()), gamma)


def _thin(pieces: Iterable[NDArray[Any]]) -> NDArray[Any]:
    """Evenly spaced pixels, of a number that doesn't grow with the scene."""
    kept, count, step = [], 0, 1
    for piece in pieces:
        kept.append(piece[::step].copy())
        count += len(kept[-1])
        if count > MAX_SURVEYED_PIXELS:
            # An odd step doesn't keep landing on the same columns.
            kept, step = [np.concatenate(kept)[::3].copy()], step * 3
            count = len(kept[0])
    return np.concatenate(kept)


def _range(values: NDArray[np.float64], percentiles: Percentiles) -> tuple[float, float, float]:
    """Low, median and high."""
    if not len(values):
        return 0, 0, 1
    least, most = float(values.min()), float(values.max())
    # Fill that the file doesn't declare, such as 0, -9999 or 65535, is always the lowest or highest value.
    inner = values[(least < values) & (values < most)]
    if len(inner):
        shares = percentiles.low, 50, percentiles.high
        low, median, high = np.percentile(inner, shares, method="nearest").tolist()
        if low < high:
            return low, median, high
    return least, least, most
