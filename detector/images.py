"""Reading pictures as 8-bit RGB."""

import warnings
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageMode, UnidentifiedImageError

from .errors import DetectorError

Pixels = NDArray[np.uint8]  # (height, width, 3)

SUFFIXES = (".jpg", ".jpeg", ".png", ".tif", ".tiff", ".bmp")
MAX_PIXELS = 80_000_000
PAD_VALUE = 114  # the grey that fills a tile past the picture's edge, in training and in use

_FORMATS = ("JPEG", "PNG", "TIFF", "BMP")


def read_image(path: Path) -> Image.Image:
    """Refuses deeper pixels rather than cutting them to 8 bits."""
    too_large = f"{path} has over {MAX_PIXELS:,} pixels; cut it into pieces"
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", Image.DecompressionBombWarning)
            image = Image.open(path, formats=_FORMATS)
        with image:
            if image.width * image.height > MAX_PIXELS:
                raise DetectorError(too_large)
            # Pillow reports 16-bit colour as plain RGB; only its decoder's arguments tell.
            if ImageMode.getmode(image.mode).typestr[-1] != "1" or ";16" in str(image.tile[:1]):
                raise DetectorError(f"{path} has more than 8 bits a band; stretch it to 8 bits first")
            return image.convert("RGB")
    except Image.DecompressionBombError:
        raise DetectorError(too_large) from None
    except UnidentifiedImageError:
        raise DetectorError(f"{path} is not an 8-bit JPEG, PNG, TIFF or BMP image") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise DetectorError(f"cannot read {path}: {getattr(error, 'strerror', None) or error}") from None


def cut_tile(image: Image.Image, top: int, left: int, height: int, width: int) -> Pixels:
    """The tile at (top, left), padded at the right and bottom."""
    tile = Image.new("RGB", (width, height), (PAD_VALUE,) * 3)
    tile.paste(image.crop((left, top, min(left + width, image.width), min(top + height, image.height))))
    return np.array(tile)
