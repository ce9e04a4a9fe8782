import numpy as np
import pytest

from swath.detector.boxes import Detections, suppress


@pytest.mark.parametrize(("classes", "kept"), [([0, 0, 0], [0.9, 0.3]), ([1, 0, 0], [0.9, 0.5, 0.3])])
def test_suppression_works_within_a_class(classes, kept):
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [8, 0, 18, 10]], np.float32)
    found = suppress(Detections(boxes, np.array([0.5, 0.9, 0.3], np.float32), np.array(classes)))
    assert found.scores.tolist() == pytest.approx(kept)
