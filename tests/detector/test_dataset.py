import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from swath.detector.augment import CropRequest, Crops
from swath.detector.dataset import Sample, Split, hold_out
from swath.detector.images import Size


def test_copies_of_one_source_are_held_out_together():
    samples = tuple(Sample(Path(f"s{n % 10}_jpg.rf.{n}.jpg"), *[None] * 5) for n in range(30))
    sides = hold_out(Split((), samples), 0.2, seed=0)
    kept, aside = ({sample.image.name[:2] for sample in side.samples} for side in sides)
    assert (len(kept), len(aside), kept & aside) == (8, 2, set())


@pytest.fixture(scope="module")
def white_box(tmp_path_factory):
    path, image = tmp_path_factory.mktemp("crops") / "box.png", Image.new("RGB", (150, 90))
    image.paste("white", (30, 10, 70, 30))
    image.save(path)
    boxes, no = np.array([[30, 10, 70, 30]], np.float32), np.array([False])
    return Crops([Sample(path, Size(150, 90), boxes, np.array([0]), no, no)])


@given(seed=st.integers(0, 10_000), mosaic=st.booleans())
def test_boxes_follow_their_objects_through_augmentation(white_box, seed, mosaic):
    crop = white_box[CropRequest((seed,), 256, mosaic)]
    bright = crop.pixels[..., 0] > 128
    for left, top, right, bottom in crop.boxes:
        assert bright[int(top) + 2 : int(bottom) - 1, int(left) + 2 : int(right) - 1].all()
    if not mosaic:
        rows, columns = bright.nonzero()
        hull = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1]
        np.testing.assert_allclose(crop.boxes, [hull], atol=1)


def test_a_crowd_is_not_taught_as_one_object(white_box):
    crowded = Crops([replace(white_box.samples[0], crowd=np.array([True]))])
    request = CropRequest((0,), 256, False)
    assert (len(white_box[request].boxes), len(crowded[request].boxes)) == (1, 0)


def test_held_images_give_the_same_crops_without_the_file(white_box, tmp_path):
    copy = Path(shutil.copy(white_box.samples[0].image, tmp_path))
    held = Crops([replace(white_box.samples[0], image=copy)])
    held.hold_images()
    copy.unlink()
    request = CropRequest((1,), 128, True)
    assert np.array_equal(held[request].pixels, white_box[request].pixels)
