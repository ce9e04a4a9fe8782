"""Scoring a detector with pycocotools."""

import contextlib
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from .boxes import Detections
from .dataset import Sample, Split
from .errors import DetectorError

SCORING_CONFIDENCE = 0.001


@dataclass(frozen=True)
class Scores:
    """Precision, recall and F1 are at IoU 0.5, where the class's precision-recall curve has its best F1."""

    precision: float
    recall: float
    f1: float
    map50: float
    map70: float
    map90: float
    map50_95: float


@dataclass(frozen=True)
class Evaluation:
    images: int
    overall: Scores  # the mean over the classes that have objects
    per_class: dict[str, Scores]


def score(data: Split, found: Sequence[Detections]) -> Evaluation:
    truths = [entry for image, sample in enumerate(data.samples) for entry in _truths(image, sample)]
    results = [
        _entry(image, box, label) | {"score": float(confidence)}
        for image, some in enumerate(found)
        for box, label, confidence in zip(some.boxes, some.classes, some.scores, strict=True)
    ]
    with contextlib.redirect_stdout(io.StringIO()):
        judge = COCOeval(_index(data, truths), _index(data, results), "bbox")
        judge.params.areaRng, judge.params.areaRngLbl = [[0, np.inf]], ["all"]
        # COCO's usual 100 boxes an image would cut a busy airport short.
        judge.params.maxDets = [max(1, *map(len, found))]
        judge.evaluate()
        judge.accumulate()

    curves = judge.eval["precision"][..., 0, 0]  # (IoU threshold, recall, class); -1 for an absent class
    table = {
        name: _class_scores(curves[..., number], judge.params.recThrs)
        for number, name in enumerate(data.classes)
        if curves[0, 0, number] >= 0
    }
    if not table:
        raise DetectorError("the split has no objects to score: all are marked difficult")
    overall = Scores(*np.mean(list(table.values()), axis=0).tolist())
    return Evaluation(len(data.samples), overall, {name: Scores(*row) for name, row in table.items()})


def _class_scores(precision: NDArray[np.float64], recall: NDArray[np.float64]) -> list[float]:
    f1 = 2 * precision[0] * recall / np.maximum(precision[0] + recall, 1e-12)
    best = f1.argmax()
    average = precision.mean(axis=1)  # at IoU 0.50, 0.55 ... 0.95
    values = precision[0, best], recall[best], f1[best], average[0], average[4], average[8], average.mean()
    return [float(value) for value in values]


def _truths(image: int, sample: Sample) -> list[dict[str, Any]]:
    entries = [_entry(image, box, label) for box, label in zip(sample.boxes, sample.classes, strict=True)]
    # COCO ignores an object outside the area range, and any detection that matches it.
    return [
        entry | {"iscrowd": int(crowd)} | ({"area": -1} if difficult else {})
        for entry, difficult, crowd in zip(entries, sample.difficult, sample.crowd, strict=True)
    ]


def _entry(image: int, box: NDArray[np.float32], label: int) -> dict[str, Any]:
    left, top, right, bottom = box.tolist()
    width, height = right - left, bottom - top
    bbox = [left, top, width, height]
    return {"image_id": image, "category_id": int(label), "bbox": bbox, "area": width * height, "iscrowd": 0}


def _index(data: Split, entries: list[dict[str, Any]]) -> COCO:
    coco = COCO()
    coco.dataset = {
        "images": [{"id": number} for number in range(len(data.samples))],
        "categories": [{"id": number} for number in range(len(data.classes))],
        "annotations": [entry | {"id": number} for number, entry in enumerate(entries, 1)],
    }
    coco.createIndex()
    return coco
