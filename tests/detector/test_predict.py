from itertools import pairwise

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from swath.detector.boxes import Detections, suppress
from swath.detector.head import Prediction
from swath.detector.predict import detect, spans


def find_white(tile):
    """A network that boxes whatever part of a white object the tile holds."""
    rows, columns = (tile[..., 0] > 128).nonzero()
    box = [columns.min(), rows.min(), columns.max() + 1, rows.max() + 1] if len(rows) else [0, 0, 1, 1]
    logit = 3.0 if len(rows) else -9.0
    return Prediction(torch.tensor([[box]]).float(), torch.tensor([[[logit]]]), None, None, None)


@given(length=st.integers(1, 9000), tile=st.sampled_from([32, 320, 640]))
def test_tiles_cover_the_picture_and_overlap(length, tile):
    starts = [span.start for span in spans(length, tile)]
    assert (starts[0], starts[-1]) == (0, max(0, length - tile))
    assert all(0 < b - a <= tile - tile // 5 for a, b in pairwise(starts))


@given(left=st.integers(0, 860), top=st.integers(0, 660), scale=st.sampled_from([1, 0.5]))
def test_an_object_anywhere_gives_one_box_in_the_pictures_pixels(left, top, scale):
    image = Image.new("RGB", (900, 700))
    image.paste("white", box := (left, top, left + 40, top + 40))
    found = detect(image, find_white, (320, 384), confidence=0.5, scale=scale)
    np.testing.assert_allclose(found.boxes, [box], atol=1.5)


@pytest.mark.parametrize(("classes", "kept"), [([0, 0, 0], [0.9, 0.3]), ([1, 0, 0], [0.9, 0.5, 0.3])])
def test_suppression_works_within_a_class(classes, kept):
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [8, 0, 18, 10]], np.float32)
    found = suppress(Detections(boxes, np.array([0.5, 0.9, 0.3], np.float32), np.array(classes)))
    assert found.scores.tolist() == pytest.approx(kept)
