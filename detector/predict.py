"""From a picture of any size to boxes, one tile at a time."""

import math
from collections.abc import Callable
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import torch
from PIL import Image
from tqdm import tqdm

from .boxes import Detections, suppress
from .errors import DetectorError
from .head import Prediction
from .images import MAX_PIXELS, Pixels, cut_tile
from .yolov8 import YOLOv8n, normalise

Network = Callable[[Pixels], Prediction]

MAX_CANDIDATES = 3000  # a tile's best cells that go into suppression
SEAM_MARGIN = 8  # pixels past a seam that a tile still answers for, so that no box falls between two


class Span(NamedTuple):
    """A tile along one axis: where it starts, and the box centres that it answers for."""

    start: int
    first: float
    last: float


def float_network(model: YOLOv8n) -> Network:
    device = next(model.parameters()).device
    return lambda tile: model(normalise(torch.from_numpy(tile)[None].to(device)))


def spans(length: int, tile: int) -> list[Span]:
    """Evenly spread tiles that overlap by at least a fifth, with a seam in the middle of each overlap."""
    spare = max(0, length - tile)
    gaps = math.ceil(spare / (tile - tile // 5))
    starts = [spare * index // max(gaps, 1) for index in range(gaps + 1)]
    seams = [-math.inf, *((a + tile + b) / 2 for a, b in pairwise(starts)), math.inf]
    return [
        Span(start, first - SEAM_MARGIN, last + SEAM_MARGIN)
        for start, (first, last) in zip(starts, pairwise(seams), strict=True)
    ]


def rescale(image: Image.Image, scale: float) -> Image.Image:
    if image.width * scale * image.height * scale > MAX_PIXELS:
        raise DetectorError(f"at scale {scale:g} the image would have over {MAX_PIXELS:,} pixels")
    return image.resize((max(1, round(image.width * scale)), max(1, round(image.height * scale))))


@torch.no_grad()
def detect(
    image: Image.Image, network: Network, tile: tuple[int, int], *, confidence: float, scale: float = 1.0
) -> Detections:
    """Boxes in `image`'s own pixels, best first. `tile` is the network's height and width."""
    scaled = rescale(image, scale)
    grid = list(product(spans(scaled.height, tile[0]), spans(scaled.width, tile[1])))
    parts = []
    for rows, columns in tqdm(grid, unit="tile", leave=False, delay=3, disable=None):
        found = _decode(network(cut_tile(scaled, rows.start, columns.start, *tile)), confidence)
        found.boxes[:] += [columns.start, rows.start] * 2
        x, y = ((found.boxes[:, :2] + found.boxes[:, 2:]) / 2).T
        parts.append(found[(columns.first <= x) & (x <= columns.last) & (rows.first <= y) & (y <= rows.last)])

    boxes = np.concatenate([part.boxes for part in parts])
    boxes *= [image.width / scaled.width, image.height / scaled.height] * 2
    merged = Detections(
        boxes.clip(0, np.array(image.size * 2, dtype=np.float32)),
        np.concatenate([part.scores for part in parts]),
        np.concatenate([part.classes for part in parts]),
    )
    return suppress(merged[(merged.boxes[:, 2:] - merged.boxes[:, :2]).min(axis=1) > 0])


def _decode(prediction: Prediction, confidence: float) -> Detections:
    scores, classes = prediction.class_logits[0].sigmoid().max(dim=1)
    best = scores.argsort(descending=True, stable=True)[:MAX_CANDIDATES]
    best = best[scores[best] >= confidence]
    return Detections(*(values[best].cpu().numpy() for values in (prediction.boxes[0], scores, classes)))
