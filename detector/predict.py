"""From a scene of any size to boxes, one tile at a time."""

from collections.abc import Callable

import numpy as np
import torch
from tqdm import tqdm

from .boxes import Detections, suppress
from .head import Prediction
from .images import Pixels, Samples, Size
from .scenes.merging import merge
from .scenes.resample import scaled_size
from .scenes.scene import Scene, Window
from .scenes.tiling import count_tiles, read_tiles
from .yolov8 import YOLOv8n, normalise

# Takes a scene's raw samples, a tile of them at most: preprocessing and padding are the fabric's work.
Network = Callable[[Samples], Prediction]
TileNetwork = Callable[[Pixels], Prediction]

MAX_CANDIDATES = 3000  # a tile's best cells that go into suppression
MIN_VALID_SHARE = 0.1  # a box with less data than this under it is on no-data


def float_network(model: YOLOv8n) -> TileNetwork:
    device = next(model.parameters()).device
    return lambda tile: model(normalise(torch.from_numpy(tile)[None].to(device)))


@torch.no_grad()
def detect(
    scene: Scene,
    network: Network,
    tile: tuple[int, int],
    *,
    confidence: float,
    scale: tuple[float, float] = (1, 1),
) -> Detections:
    """Boxes in the scene's own pixels, best first. `tile` is height and width; `scale`, across and down."""
    size, tile_size = scaled_size(scene, scale), Size(tile[1], tile[0])
    tiles, total = read_tiles(scene, size, tile_size), count_tiles(size, tile_size)
    parts = []
    for place, window in tqdm(tiles, total=total, unit="tile", leave=False, delay=3, disable=None):
        if window.valid.any():
            found = suppress(_on_data(_decode(network(window.samples), confidence), window))
            found.boxes[:] += place.area[:2] * 2
            parts.append((place, found))
    merged = merge(parts, size)
    stretched = merged.boxes * np.tile(np.divide(scene.size, size), 2)
    merged.boxes[:] = stretched.clip(0, scene.size * 2)
    return merged


def _decode(prediction: Prediction, confidence: float) -> Detections:
    scores, classes = prediction.class_logits[0].sigmoid().max(dim=1)
    best = scores.argsort(descending=True, stable=True)[:MAX_CANDIDATES]
    best = best[scores[best] >= confidence]
    return Detections(*(values[best].cpu().numpy() for values in (prediction.boxes[0], scores, classes)))


def _on_data(found: Detections, window: Window) -> Detections:
    """Clips boxes to the window, and drops those on padding or no-data."""
    found.boxes[:] = found.boxes.clip(0, window.valid.shape[::-1] * 2)
    found = found[(found.boxes[:, 2:] - found.boxes[:, :2]).min(axis=1) > 0]
    if window.valid.all():
        return found
    corners = np.hstack([np.floor(found.boxes[:, :2]), np.ceil(found.boxes[:, 2:])]).astype(int)
    shares = np.array([window.valid[top:bottom, left:right].mean() for left, top, right, bottom in corners])
    return found[shares >= MIN_VALID_SHARE]
