"""Images that are in two splits, and so flatter a detector's score."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from tqdm import tqdm

from ..errors import DetectorError
from ..images import Area
from ..scenes.raster import gdal_errors, open_raster
from ..scenes.scene import PIECE_PIXELS
from .contents import LabelledImage
from .records import Place, Problem
from .splits import UNSPLIT


def find_leaks(images: Sequence[LabelledImage]) -> list[Problem]:
    """Compares pixels, so another name, format or metadata hides nothing. Few images are read whole:
    only those whose size and first row are also in another split."""
    groups = [[image for image in images if UNSPLIT not in image.splits]]
    problems = []
    for rows in (1, None):
        alike = defaultdict(list)
        suspects = [image for group in groups if len(_splits(group)) > 1 for image in group]
        for image in tqdm(suspects, desc="comparing images", leave=False, delay=3, disable=None):
            try:
                alike[image.size, _digest(image, rows or image.size.height)].append(image)
            except DetectorError as error:
                problems.append(Problem.bad_image(image.image, error))
        groups = list(alike.values())
    for group in groups:
        if len(splits := _splits(group)) > 1:
            first = group[0]
            twin = next((image for image in group if image.splits != first.splits), None)
            how = f"has the same pixels as {twin.image}" if twin else "is listed twice"
            problems.append(
                Problem("in two splits", Place(first.image), f"it {how}: in {' and '.join(splits)}")
            )
    return problems


def _splits(images: Sequence[LabelledImage]) -> list[str]:
    return sorted({split for image in images for split in image.splits})


def _digest(image: LabelledImage, rows: int) -> bytes:
    digest, width = hashlib.sha256(), image.size.width
    with open_raster(image.image) as raster, gdal_errors(image.image):
        for area in Area(0, 0, width, rows).pieces(image.size._replace(height=max(1, PIECE_PIXELS // width))):
            digest.update(raster.read(window=((area.top, area.bottom), (0, width))).tobytes())
    return digest.digest()
