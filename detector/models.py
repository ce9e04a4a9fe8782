"""The models by name, and their sizes."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import nn
from torch.utils.flop_counter import FlopCounterMode

from .ablations import FORMS, AblatedCTAM
from .attention import CBAM, ECA
from .blocks import SqueezeExcite
from .ctam import CTAM, SimplifiedTransformer, local_branch
from .errors import DetectorError
from .head import STRIDES
from .network import IMAGE, Detector
from .yolov7.model import YOLOv7
from .yolov8 import YOLOv8n

_BEFORE_THE_HEAD: dict[str, Callable[[int], nn.Module]] = {
    "yolov8n": nn.Identity,
    "yolov8n-ctam": CTAM,
    **{f"yolov8n-ctam-n{depth}": partial(CTAM, depth=depth) for depth in range(4)},
    "yolov8n-ctam-local": local_branch,
    "yolov8n-ctam-global": SimplifiedTransformer,
    **{f"yolov8n-ctam-{name}": partial(AblatedCTAM, form=form) for name, form in FORMS.items()},
    "yolov8n-se": SqueezeExcite,
    "yolov8n-cbam": CBAM,
    "yolov8n-eca": ECA,
}
_SCALABLE = {
    "yolov7": partial(YOLOv7, se=False, cbam=False),
    "se-yolov7": partial(YOLOv7, se=True, cbam=False),
    "se-cbam-yolov7": partial(YOLOv7, se=True, cbam=True),
}
MODELS: dict[str, Callable[[int], Detector]] = {
    **{name: partial(YOLOv8n, attention=attention) for name, attention in _BEFORE_THE_HEAD.items()},
    "yolov8n-ctam-se": partial(YOLOv8n, attention=CTAM, seconv=True),
    **_SCALABLE,
}
WIDTH_STEP, MAX_WIDTH = 1 / 16, 2
MAX_CLASSES = 10_000
MAX_TILE_SIDE = 4096


@dataclass(frozen=True)
class ModelSize:
    parameters: int  # as the family's authors quote them: YOLOv8n's in training, and YOLOv7's fused
    trained_parameters: int
    fused_parameters: int  # with BatchNorm, RepConv's branches and IDetect's implicit terms folded away
    gflops: float  # convolutions and linear layers, fused
    attention_gflops: float  # attention's two products


def create_model(name: str, classes: int) -> Detector:
    """A YOLOv7's name may end in a width multiplier, as in yolov7-w0.25."""
    if not 1 <= classes <= MAX_CLASSES:
        raise DetectorError(f"a model has 1 to {MAX_CLASSES:,} classes, not {classes:,}")
    if name in MODELS:
        return MODELS[name](classes)
    scaled = re.fullmatch(r"(.+)-w(\d*\.?\d+)", name)
    if not scaled or scaled[1] not in _SCALABLE:
        raise DetectorError(
            f"there is no model {name!r}; choose from {', '.join(MODELS)}, or a width as in yolov7-w0.25"
        )
    width = float(scaled[2])
    if width % WIDTH_STEP or not 0 < width <= MAX_WIDTH:
        raise DetectorError(f"the width in {name} must be a multiple of {WIDTH_STEP} up to {MAX_WIDTH}")
    return _SCALABLE[scaled[1]](classes, width=width)


def check_side(side: int, what: str) -> None:
    """Refuses an input size that the neck could not line up."""
    if side % STRIDES[-1] or not STRIDES[-1] <= side <= MAX_TILE_SIDE:
        raise DetectorError(f"{what} must be a multiple of {STRIDES[-1]} up to {MAX_TILE_SIDE}, not {side}")


def measure_model(name: str, classes: int, side: int) -> ModelSize:
    """Counts on shapes alone, so a large `side` costs nothing."""
    check_side(side, "the size")
    with torch.device("meta"):
        model = create_model(name, classes).eval()
        trained = _count_parameters(model)
        _fuse(model)
        with FlopCounterMode(display=False) as counter:
            model(torch.empty(1, 3, side, side))
    # A BatchNorm's gain and offset become one bias.
    norms = sum(module.num_features for module in model.modules() if isinstance(module, nn.BatchNorm2d))
    fused = _count_parameters(model) - norms
    # Only attention multiplies batches of matrices.
    attention = counter.get_flop_counts()["Global"].get(torch.ops.aten.bmm, 0)
    return ModelSize(
        fused if isinstance(model, YOLOv7) else trained,
        trained,
        fused,
        (counter.get_total_flops() - attention) / 1e9,
        attention / 1e9,
    )


def work_after(name: str, classes: int, tile: tuple[int, int]) -> dict[int, int]:
    """The FLOPs that follow each layer, and the image, with attention's counted."""
    with torch.device("meta"):
        model, done = create_model(name, classes).eval(), [0]
        _fuse(model)
        with FlopCounterMode(display=False) as counter:
            for layer in model.layers:
                layer.register_forward_hook(lambda *_: done.append(counter.get_total_flops()))
            model(torch.empty(1, 3, *tile))
    return {index: counter.get_total_flops() - flops for index, flops in enumerate(done, IMAGE)}


def _count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters())


def _fuse(model: nn.Module) -> None:
    for name, module in list(model.named_modules()):
        if fused := getattr(module, "fused", None):
            model.set_submodule(name, fused())
