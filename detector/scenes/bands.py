"""Which of a file's bands stand for red, green and blue."""

from pathlib import Path

from rasterio.io import DatasetReader

from ..errors import DetectorError

_COLOURS = ["red", "green", "blue"]


def choose_bands(raster: DatasetReader, path: Path, asked: tuple[int, ...] | None) -> tuple[int, ...]:
    """One band for grey or three for colour, counted from 1."""
    if asked:
        if not all(1 <= band <= raster.count for band in asked):
            raise DetectorError(f"{path} has no band {max(asked)}: it has {raster.count}, counted from 1")
        return asked
    roles = [role.name for role in raster.colorinterp]
    # Descriptions come first: GDAL calls the first three bands of any 8-bit TIFF red, green and blue.
    for names in ([(text or "").strip().lower() for text in raster.descriptions], roles):
        if all(colour in names for colour in _COLOURS):
            return tuple(names.index(colour) + 1 for colour in _COLOURS)
    imaging = [band for band, role in enumerate(roles, 1) if role != "alpha"] or [1]
    return tuple(imaging[: 3 if len(imaging) >= 3 else 1])


def bands_are_named(raster: DatasetReader) -> bool:
    """Whether the file leaves no doubt about which bands to show."""
    roles = [role.name for role in raster.colorinterp if role.name != "alpha"]
    described = {(text or "").strip().lower() for text in raster.descriptions}
    return len(roles) in (1, 3) or set(_COLOURS) <= set(roles) or set(_COLOURS) <= described
