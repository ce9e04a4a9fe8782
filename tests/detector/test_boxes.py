import numpy as np
import pytest
import torch

from swath.detector.boxes import Detections, iou, suppress


@pytest.mark.parametrize(("classes", "kept"), [([0, 0, 0], [0.9, 0.3]), ([1, 0, 0], [0.9, 0.5, 0.3])])
def test_suppression_works_within_a_class(classes, kept):
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [8, 0, 18, 10]], np.float32)
    found = suppress(Detections(boxes, np.array([0.5, 0.9, 0.3], np.float32), np.array(classes)))
    assert found.scores.tolist() == pytest.approx(kept)


@pytest.mark.parametrize(("count", "spread"), [(0, 1), (400, 3), (400, 60), (400, 2000)])
def test_suppression_is_the_greedy_rule(count, spread):
    rng = np.random.default_rng(0)
    corners = rng.uniform(0, spread, (count, 2))
    boxes = np.hstack([corners, corners + rng.uniform(20, 40, (count, 2))]).astype(np.float32)
    found = Detections(boxes, rng.random(count, np.float32).round(2), rng.integers(2, size=count))
    clash = iou(torch.from_numpy(boxes)[:, None], torch.from_numpy(boxes)).numpy() > 0.5
    clash &= found.classes[:, None] == found.classes
    kept = []
    for box in np.argsort(-found.scores, kind="stable"):
        if not clash[box, kept].any():
            kept.append(box)
    np.testing.assert_array_equal(suppress(found, 0.5).boxes, boxes[kept])
