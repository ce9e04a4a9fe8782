from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from swath.detector.augment import CropRequest, Crops
from swath.detector.dataset import Sample, Split, hold_out, read_split
from swath.detector.errors import DetectorError
from tests.scenes import write_dataset

CLEAN = "10 20 30 18 32 40 12 42 plane 0\n1 2 3 2 3 4 1 4 ship 1\n"


def read_with(root, labels, classes=None):
    write_dataset(root, ["train"], images=1)
    (root / "train/labelTxt/field0.txt").write_bytes(labels if isinstance(labels, bytes) else labels.encode())
    return read_split(root, "train", classes)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n  " + CLEAN.replace(" ", " \t").replace("\n", " \n\n").strip(),
        "imagesource:GoogleEarth\ngsd:0.14\n" + CLEAN.replace("plane 0", "Plane"),
    ],
)
def test_labels_as_people_save_them(tmp_path, text):
    split = read_with(tmp_path, text)
    (sample,) = split.samples
    assert split.classes == ("plane", "ship")
    assert sample.boxes.tolist() == [[10, 18, 32, 42], [1, 2, 3, 4]]
    assert (sample.classes.tolist(), sample.difficult.tolist()) == ([0, 1], [False, True])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN + "0 0.5 0.5 0.1 0.1", r"field0\.txt, line 3: expected"),
        (CLEAN.replace("30", "nan"), "line 1: expected"),
        (CLEAN.replace("ship", "tank"), "line 2: class 'tank' is not one of plane, ship"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        ("", "holds no objects"),
    ],
)
def test_bad_labels_name_their_place(tmp_path, text, message):
    with pytest.raises(DetectorError, match=message):
        read_with(tmp_path, text, ["plane", "ship"])


def test_an_image_may_lack_labels_but_not_the_reverse(tmp_path):
    write_dataset(tmp_path, ["val"], images=3)
    (tmp_path / "val/labelTxt/field1.txt").unlink()
    assert [len(s.boxes) > 0 for s in read_split(tmp_path, "valid").samples] == [True, False, True]
    (tmp_path / "val/images/field0.png").unlink()
    with pytest.raises(DetectorError, match=r"field0\.txt has no image"):
        read_split(tmp_path, "valid")


def test_copies_of_one_source_are_held_out_together():
    samples = tuple(Sample(Path(f"s{n % 10}_jpg.rf.{n}.jpg"), None, None, None) for n in range(30))
    sides = hold_out(Split((), samples), 0.2, seed=0)
    kept, aside = ({sample.image.name[:2] for sample in side.samples} for side in sides)
    assert (len(kept), len(aside), kept & aside) == (8, 2, set())


def test_the_airports_counts(shared):
    for name, counts in {"train": (708, 10_216), "valid": (59, 849)}.items():
        samples = read_split(shared / "data/airports", name).samples
        assert (len(samples), sum(len(sample.boxes) for sample in samples)) == counts


@pytest.fixture(scope="module")
def white_box(tmp_path_factory):
    path, image = tmp_path_factory.mktemp("crops") / "box.png", Image.new("RGB", (150, 90))
    image.paste("white", (30, 10, 70, 30))
    image.save(path)
    return Crops([Sample(path, np.array([[30, 10, 70, 30]], np.float32), np.array([0]), np.array([False]))])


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
