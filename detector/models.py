"""The models by name, and their sizes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch.utils.flop_counter import FlopCounterMode

from .errors import DetectorError
from .head import STRIDES
from .network import Detector
from .yolov8 import YOLOv8n

MODELS: dict[str, Callable[[int], Detector]] = {
    "yolov8n": partial(YOLOv8n, ctam=False, seconv=False),
    "yolov8n-ctam": partial(YOLOv8n, ctam=True, seconv=False),
    "yolov8n-ctam-se": partial(YOLOv8n, ctam=True, seconv=True),
}
MAX_CLASSES = 10_000
MAX_TILE_SIDE = 4096


@dataclass(frozen=True)
class ModelSize:
    parameters: int
    gflops: float  # convolutions and linear layers
    attention_gflops: float  # attention's two products


def create_model(name: str, classes: int) -> Detector:
    if name not in MODELS:
        raise DetectorError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    if not 1 <= classes <= MAX_CLASSES:
        raise DetectorError(f"a model has 1 to {MAX_CLASSES:,} classes, not {classes:,}")
    return MODELS[name](classes)


def check_side(side: int, what: str) -> None:
    """Refuses an input size that the neck could not line up."""
    if side % STRIDES[-1] or not STRIDES[-1] <= side <= MAX_TILE_SIDE:
        raise DetectorError(f"{what} must be a multiple of {STRIDES[-1]} up to {MAX_TILE_SIDE}, not {side}")


def measure_model(name: str, classes: int, side: int) -> ModelSize:
    """Counts on shapes alone, so a large `side` costs nothing."""
    check_side(side, "the size")
    with torch.device("meta"):
        model = create_model(name, classes).eval()
        with FlopCounterMode(display=False) as counter:
            model(torch.empty(1, 3, side, side))
    # Only attention multiplies batches of matrices.
    attention = counter.get_flop_counts()["Global"].get(torch.ops.aten.bmm, 0)
    parameters = sum(parameter.numel() for parameter in model.parameters())
    return ModelSize(parameters, (counter.get_total_flops() - attention) / 1e9, attention / 1e9)
