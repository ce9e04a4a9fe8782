"""YOLOv8n, with optional CTAM before the head and SEConv as layer 1."""

from torch import Tensor, nn

from .blocks import CBS, SPPF, C2f, Concat, SEConv
from .ctam import CTAM
from .head import Head, Prediction

# A power of two, so that the fabric's first layer takes the 8-bit pixels as they are.
PIXEL_EXPONENT = -8

_PYRAMID = {15: 64, 18: 128, 21: 256}  # layer: channels, for P3, P4 and P5


def normalise(pixels: Tensor) -> Tensor:
    """Turns (batch, height, width, 3) 8-bit pixels into the first layer's input."""
    return pixels.permute(0, 3, 1, 2) * float(2**PIXEL_EXPONENT)


class YOLOv8n(nn.Module):
    """`layers` holds the backbone (0 to 9) and the neck (10 to 21)."""

    def __init__(self, classes: int, *, ctam: bool, seconv: bool) -> None:
        super().__init__()
        backbone = [
            CBS(3, 16, 3, 2),
            SEConv(16, 32, 3, 2) if seconv else CBS(16, 32, 3, 2),
            C2f(32, 32, 1, shortcut=True),
            CBS(32, 64, 3, 2),
            C2f(64, 64, 2, shortcut=True),
            CBS(64, 128, 3, 2),
            C2f(128, 128, 2, shortcut=True),
            CBS(128, 256, 3, 2),
            C2f(256, 256, 1, shortcut=True),
            SPPF(256),
        ]
        neck = [
            nn.Upsample(scale_factor=2),
            Concat(6),
            C2f(384, 128, 1, shortcut=False),
            nn.Upsample(scale_factor=2),
            Concat(4),
            C2f(192, 64, 1, shortcut=False),
            CBS(64, 64, 3, 2),
            Concat(12),
            C2f(192, 128, 1, shortcut=False),
            CBS(128, 128, 3, 2),
            Concat(9),
            C2f(384, 256, 1, shortcut=False),
        ]
        self.layers = nn.ModuleList(backbone + neck)
        self.attention = nn.ModuleList(CTAM(width) if ctam else nn.Identity() for width in _PYRAMID.values())
        self.head = Head(list(_PYRAMID.values()), classes)

    def forward(self, x: Tensor, first_layer: int = 0) -> Prediction:
        """Runs from `first_layer` on; `x` is that layer's input."""
        outputs: dict[int, Tensor] = {}
        for index in range(first_layer, len(self.layers)):
            layer = self.layers[index]
            x = outputs[index] = layer(x, outputs[layer.source]) if isinstance(layer, Concat) else layer(x)
        maps = [attend(outputs[index]) for attend, index in zip(self.attention, _PYRAMID, strict=True)]
        prediction: Prediction = self.head(maps)
        return prediction
