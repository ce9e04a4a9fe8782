import json

import numpy as np
import pytest

from swath.detector.boxes import Detections
from swath.detector.confusion import confusion_matrix
from swath.detector.dataset import Sample, Split
from swath.detector.labels.contents import read_usable
from swath.detector.labels.layout import Layout
from swath.detector.metrics import score


def row(count):
    return np.array([[20 * n, 0, 20 * n + 10, 10] for n in range(count)], np.float32).reshape(-1, 4)


def scored(truth, boxes, difficult=(), crowd=()):
    flags = (np.isin(np.arange(len(truth)), which) for which in (difficult, crowd))
    sample = Sample(None, None, truth, np.zeros(len(truth), int), *flags)
    found = Detections(boxes, np.linspace(0.9, 0.5, len(boxes)), np.zeros(len(boxes), int))
    return score(Split(("a", "absent"), (sample,)), [found])


def test_a_dense_scene_is_not_cut_at_a_hundred_boxes():
    result = scored(row(250), row(250))
    assert (result.overall.map50_95, result.overall.f1) == pytest.approx((1, 1))
    assert list(result.per_class) == ["a"]


def test_each_score_has_its_own_overlap():
    overall = scored(row(4), row(2) + np.array([0, 0, 3, 0], np.float32)).overall  # IoU 0.77
    assert (overall.precision, overall.recall) == pytest.approx((1, 0.5))
    assert (overall.map50, overall.map70, overall.map90) == pytest.approx((51 / 101, 51 / 101, 0))
    assert overall.map50_95 == pytest.approx(0.6 * 51 / 101)


def test_difficult_objects_count_neither_way():
    assert scored(row(3), row(3)[[0, 2]], difficult=[0, 1]).overall.map50 == pytest.approx(1)


def test_detections_in_a_crowd_count_neither_way():
    truth = np.array([[0, 0, 30, 10], [40, 0, 50, 10]], np.float32)
    assert scored(truth, row(3), crowd=[0]).overall.map50 == pytest.approx(1)


def test_each_size_is_scored_on_its_own_objects():
    truth = np.array([[0, 0, 10, 10], [100, 0, 300, 200]], np.float32)
    by_size = scored(truth, truth[1:]).per_size
    assert {size: scores.map50 for size, scores in by_size.items()} == pytest.approx({"small": 0, "large": 1})


def test_confusion_counts_swaps_misses_and_false_alarms():
    truth = np.vstack([row(4), [[200, 0, 300, 100]]]).astype(np.float32)
    sample = Sample(None, None, truth, np.array([0, 0, 1, 1, 0]), np.arange(5) == 3, np.arange(5) == 4)
    # Right, its double, swapped, too unsure, on the difficult one, and in the crowd.
    boxes = np.vstack([truth[[0, 0, 1, 2, 3]], [[210, 10, 220, 20]]]).astype(np.float32)
    found = Detections(boxes, np.array([0.9, 0.8, 0.9, 0.1, 0.9, 0.9]), np.array([0, 1, 1, 1, 1, 0]))
    counts = confusion_matrix(Split(("a", "b"), (sample,)), [found])
    assert counts.tolist() == [[1, 1, 0], [0, 0, 1], [0, 1, 0]]


def test_no_detections_score_zero():
    assert scored(row(3), row(0)).overall.map50 == 0


def test_the_reference_detections_get_the_reference_scores(shared):
    split = read_usable(Layout(shared / "data/airports"), ["valid"]).numbered(["airplane"])
    reference, found = json.loads((shared / "reference/valid-detections.json").read_bytes()), []
    for sample in split.samples:
        some = [entry for entry in reference if entry["image"] == sample.image.name]
        boxes, scores = (np.array([entry[key] for entry in some]) for key in ("box", "score"))
        found.append(Detections(boxes.reshape(-1, 4), scores, np.zeros(len(some), int)))
    overall = score(split, found).overall
    assert (overall.map50, overall.map50_95) == pytest.approx((0.8689, 0.4516), abs=1e-4)
