"""From a scene's pixels to longitude and latitude."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from rasterio import transform, warp
from rasterio._err import CPLE_BaseError
from rasterio.crs import CRS
from rasterio.errors import RasterioError

from ..errors import DetectorError
from ..images import Size
from .raster import gdal_errors, open_raster

Points = NDArray[np.float64]  # (n, 2)

_LONGITUDE_LATITUDE = "OGC:CRS84"
_EARTH_CENTRED = "EPSG:4978"


@dataclass(frozen=True)
class Georeference:
    path: Path
    size: Size
    model: Any  # an affine transform, ground control points, or rational polynomial coefficients
    crs: CRS
    height: float = 0  # of the ground, in metres; only the polynomials need it

    def locate(self, points: Points) -> Points:
        """From x and y, with the first pixel's outer corner at 0, 0, to degrees east and north on WGS 84."""
        if not len(points):
            return points
        try:
            heights = np.full(len(points), self.height)
            xs, ys = transform.xy(self.model, points[:, 1], points[:, 0], zs=heights, offset="ul")
            degrees = np.array(warp.transform(self.crs, _LONGITUDE_LATITUDE, xs, ys)).T
        except (RasterioError, CPLE_BaseError):
            degrees = np.full_like(points, np.nan)
        if not (np.isfinite(degrees).all() and (np.abs(degrees) <= (360, 90)).all()):
            raise DetectorError(f"{self.path} is georeferenced to no place on Earth; correct its CRS")
        degrees[:, 0] = (degrees[:, 0] + 180) % 360 - 180
        return degrees

    def resolution(self) -> tuple[float, float]:
        """Metres of ground a pixel, across and down, at the middle: map units may be feet or degrees, and
        Mercator's metres are true only at the equator."""
        degrees = self.locate(np.array(self.size) / 2 + np.array([(0, 0), (1, 0), (0, 1)]))
        metres = np.array(warp.transform(_LONGITUDE_LATITUDE, _EARTH_CENTRED, *degrees.T, zs=np.zeros(3))).T
        across, down = np.linalg.norm(metres[1:] - metres[0], axis=1).tolist()
        return across, down


def read_georeference(path: Path) -> Georeference | None:
    with open_raster(path, side_files=True) as raster, gdal_errors(path):
        size, crs = Size(raster.width, raster.height), raster.crs
        if crs and (crs.is_projected or crs.is_geographic) and not raster.transform.is_identity:
            return Georeference(path, size, raster.transform, crs)
        points, crs = raster.gcps
        if len(points) >= 3 and crs:
            return Georeference(path, size, points, crs)
        if raster.rpcs:
            return Georeference(path, size, raster.rpcs, CRS.from_epsg(4326), raster.rpcs.height_off)
    return None
