import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from swath.detector.airfield import render_airfield
from swath.detector.errors import DetectorError
from swath.detector.images import PAD_VALUE, cut_tile, read_image


def png(width, height, depth, rows):
    """A colour PNG by hand: Pillow can't write 16 bits, nor a size without its pixels."""
    header = struct.pack(">IIBBBBB", width, height, depth, 2, 0, 0, 0)
    chunks = [b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    )


@pytest.mark.parametrize(
    ("mode", "name"), [("L", "a.png"), ("P", "a.png"), ("RGBA", "a b é.TIF"), ("RGB", "a.bmp")]
)
def test_eight_bit_pictures_become_rgb(tmp_path, mode, name):
    Image.new("RGB", (5, 3), (102,) * 3).convert(mode).save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), np.full((3, 5, 3), 102))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (png(1, 1, 16, bytes(7)), "more than 8 bits a band"),
        (png(10_000, 10_000, 8, b""), "over 80,000,000 pixels"),
        (png(60_000, 60_000, 8, b""), "over 80,000,000 pixels"),
        (png(50, 50, 8, np.random.default_rng(0).bytes(7550))[:900], "cannot read"),
        (b"", "not an 8-bit JPEG"),
    ],
    ids=["deep", "large", "huge", "truncated", "empty"],
)
def test_what_cannot_be_read_whole_is_refused(tmp_path, content, message):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(DetectorError, match=message):
        read_image(tmp_path / "a.png")


def test_a_tile_is_padded_at_the_right_and_bottom():
    tile = cut_tile(Image.new("RGB", (5, 3), (7, 7, 7)), top=1, left=2, height=3, width=4)
    assert tile[..., 0].tolist() == [[7, 7, 7, PAD_VALUE]] * 2 + [[PAD_VALUE] * 4]


def test_a_rendered_airfield_follows_its_seed():
    first, again, other = (render_airfield(256, 384, seed) for seed in (1, 1, 2))
    assert first.image.size == (384, 256)
    assert first.image.tobytes() == again.image.tobytes() != other.image.tobytes()
    assert len(first.boxes) and (first.boxes >= 0).all() and (first.boxes[:, 2:] <= (384, 256)).all()
