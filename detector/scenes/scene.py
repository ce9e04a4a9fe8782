"""An image file as the fabric takes it: one or three bands of unsigned 8- or 16-bit samples."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from rasterio.enums import ColorInterp, MaskFlags
from rasterio.env import set_gdal_config
from rasterio.io import DatasetReader
from tqdm import tqdm

from ..errors import DetectorError
from ..images import Area, Samples, Size
from .bands import bands_are_named, choose_bands
from .raster import gdal_errors, open_raster, pixel_bytes
from .stretch import Exposure, Levels, Percentiles, measure_levels

PIECE_PIXELS = 2**20
MIN_CACHE_BYTES = 32 * 2**20
# Float and signed values are mapped so that their stretch lands here: 128 steps to each of the network's,
# and room on both sides, so that resampling comes before clipping as it does for integers.
MAPPED_BLACK, MAPPED_WHITE = 16384, 49152


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is None comes from the file itself."""

    bands: tuple[int, ...] | None = None  # one or three, counted from 1
    stretch: Percentiles | Levels | None = None
    nodata: float | None = None
    gamma: float | None = None


class Window(NamedTuple):
    samples: Samples
    valid: NDArray[np.bool_]  # (height, width); false on no-data

    def cut(self, rows: slice, columns: slice) -> "Window":
        """A copy, so that the rest can be freed."""
        return Window(self.samples[rows, columns].copy(), self.valid[rows, columns].copy())

    def above(self, other: "Window") -> "Window":
        samples: NDArray[Any] = np.concatenate([self.samples, other.samples])
        return Window(samples, np.concatenate([self.valid, other.valid]))


class Scene:
    def __init__(self, raster: DatasetReader, path: Path, reading: Reading) -> None:
        self.path, self._raster, self._reading = path, raster, reading
        self.size = Size(raster.width, raster.height)
        self.whole = Area(0, 0, *self.size)
        self.dtype: str = raster.dtypes[0]
        self.band_count: int = raster.count
        self.bands = choose_bands(raster, path, reading.bands)
        self.bands_guessed = not reading.bands and not bands_are_named(raster)

        roles = raster.colorinterp
        self._nodata = raster.nodata if reading.nodata is None else reading.nodata
        self._palette = self._read_palette()
        self._type = "uint8" if self._palette is not None else self.dtype
        self._mapped = self._type not in ("uint8", "uint16")
        # A band that the user picks is imagery, though its writer may have called it alpha.
        alphas = [n for n, role in enumerate(roles, 1) if role == ColorInterp.alpha and n not in self.bands]
        self._alpha = alphas[0] if alphas else None
        self._has_mask = raster.mask_flag_enums[0] == [MaskFlags.per_dataset]

    @cached_property
    def levels(self) -> Levels:
        levels = self._find_levels()
        return replace(levels, gamma=self._reading.gamma or levels.gamma)

    def _find_levels(self) -> Levels:
        """8-bit imagery is left as it is unless asked; deeper imagery is surveyed."""
        stretch = self._reading.stretch
        if isinstance(stretch, Levels):
            return stretch
        if stretch is None and self._type == "uint8":
            return Levels((0,) * 3, (255,) * 3)
        pieces = map(self._read_values, self._pieces("surveying"))
        return measure_levels((values[valid] for values, valid in pieces), stretch)

    @cached_property
    def exposure(self) -> Exposure:
        bands = (0, 1, 2) if len(self.bands) == 3 or self._palette is not None else (0, 0, 0)
        if self._mapped:
            return Exposure(bands, (MAPPED_BLACK,) * 3, (MAPPED_WHITE,) * 3, self.levels.gamma)
        lows, highs = self.levels.lows, self.levels.highs
        most = np.iinfo(self._type).max
        if not all(0 <= level <= most and level == round(level) for level in lows + highs):
            raise DetectorError(f"{self.path} is {self._type}: its stretch takes whole numbers, 0 to {most}")
        return Exposure(bands, tuple(map(round, lows)), tuple(map(round, highs)), self.levels.gamma)

    @property
    def settled(self) -> Reading:
        """Opens the file again as it is now, without another survey."""
        return Reading(self.bands, self.levels, np.nan if self._nodata is None else self._nodata)

    @property
    def piece(self) -> Size:
        """A good amount to read at once. Files stored in rows can only be decoded in whole rows."""
        if self._raster.block_shapes[0][1] < self.size.width:
            return Size(*(round(PIECE_PIXELS**0.5),) * 2)
        return Size(self.size.width, max(1, PIECE_PIXELS // self.size.width))

    def cache_rows(self, rows: int) -> None:
        """Bounds GDAL's cache, which would grow to 5% of the memory, yet lets it hold the blocks under
        `rows` of a piece: to go back one row in a JPEG or PNG is to decode it from the top."""
        height, width = self._raster.block_shapes[0]
        held = (rows + height) * min(self.size.width, self.piece.width + 2 * width)
        set_gdal_config("GDAL_CACHEMAX", max(MIN_CACHE_BYTES, 2 * held * pixel_bytes(self._raster)))

    def read(self, area: Area) -> Window:
        values, valid = self._read_values(area)
        if not self._mapped:
            return Window(values, valid)
        lows, highs = (np.array(side[: values.shape[2]]) for side in (self.levels.lows, self.levels.highs))
        gains = (MAPPED_WHITE - MAPPED_BLACK) / np.where(highs > lows, highs - lows, 1)
        with np.errstate(over="ignore", invalid="ignore"):
            mapped = np.nan_to_num((values - lows) * gains + MAPPED_BLACK, copy=False)
        mapped[~valid] = MAPPED_BLACK
        return Window(mapped.clip(0, 65535).round().astype(np.uint16), valid)

    def scan(self) -> Iterator[Window]:
        """All of the scene, a piece at a time."""
        return map(self.read, self._pieces("reading"))

    def _pieces(self, purpose: str) -> Iterator[Area]:
        self.cache_rows(self.piece.height)
        return iter(tqdm(self.whole.pieces(self.piece), desc=purpose, leave=False, delay=3, disable=None))

    def _read_values(self, area: Area) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        window = (area.top, area.bottom), (area.left, area.right)
        with gdal_errors(self.path):
            planes = self._raster.read([*self.bands, *filter(None, [self._alpha])], window=window)
            valid = np.ones(planes.shape[1:], bool)
            if self._has_mask:
                valid &= self._raster.read_masks(1, window=window) > 0
        if self._alpha:
            planes, valid = planes[:-1], valid & (planes[-1] > 0)
        if planes.dtype.kind == "f":
            valid &= np.isfinite(planes).any(axis=0)
        if self._nodata is not None and not np.isnan(self._nodata):
            # No-data in one band alone is more likely a deep shadow than a gap.
            with np.errstate(over="ignore"):
                valid &= (planes != float(self._nodata)).any(axis=0)
        if self._palette is None:
            return planes.transpose(1, 2, 0), valid
        colours = self._palette[planes[0]]
        return colours[..., :3], valid & (colours[..., 3] > 0)

    def _read_palette(self) -> NDArray[np.uint8] | None:
        """Grey of under 8 bits is read as a palette too."""
        if self._raster.colorinterp[0] != ColorInterp.palette:
            bits = int(self._raster.get_tag_item("NBITS", "IMAGE_STRUCTURE", bidx=1) or 8)
            if bits >= 8 or self.band_count > 1:
                return None
            greys = np.linspace(0, 255, 2**bits).round().astype(np.uint8)
            return np.stack([greys, greys, greys, np.full_like(greys, 255)], axis=1)
        palette = np.zeros((np.iinfo(self.dtype).max + 1, 4), np.uint8)
        for index, colour in self._raster.colormap(1).items():
            palette[index] = colour
        return palette


@contextlib.contextmanager
def open_scene(path: Path, reading: Reading = Reading()) -> Iterator[Scene]:
    if reading.nodata is None and Path(f"{path}.aux.xml").is_file():
        with open_raster(path, side_files=True) as described:
            reading = replace(reading, nodata=described.nodata)
    with open_raster(path) as raster:
        with gdal_errors(path):
            scene = Scene(raster, path, reading)
        yield scene
