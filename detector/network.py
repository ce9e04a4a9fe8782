"""What every detector has in common."""

from collections.abc import Iterable

from torch import Tensor, nn

from .blocks import Concat
from .head import Head, Prediction
from .yolov7.head import AnchorPrediction, IDetect

# A power of two, so that the fabric's first layer takes the 8-bit pixels as they are.
PIXEL_EXPONENT = -8


def normalise(pixels: Tensor) -> Tensor:
    """Turns (batch, height, width, 3) 8-bit pixels into the first layer's input."""
    return pixels.permute(0, 3, 1, 2) * float(2**PIXEL_EXPONENT)


class Detector(nn.Module):
    """`layers` holds the backbone and the neck. The `pyramid` layers feed the head, each through its
    `attention`."""

    def __init__(
        self,
        layers: Iterable[nn.Module],
        pyramid: Iterable[int],
        attention: Iterable[nn.Module],
        head: Head | IDetect,
    ) -> None:
        super().__init__()
        self.layers, self.pyramid = nn.ModuleList(layers), tuple(pyramid)
        self.attention, self.head = nn.ModuleList(attention), head

    def feature_maps(self, x: Tensor, first_layer: int = 0) -> list[Tensor]:
        """P3, P4 and P5, before attention. `x` is the input of `first_layer`."""
        outputs: dict[int, Tensor] = {}
        for index in range(first_layer, len(self.layers)):
            layer = self.layers[index]
            x = outputs[index] = layer(x, outputs[layer.source]) if isinstance(layer, Concat) else layer(x)
        return [outputs[index] for index in self.pyramid]

    def forward(self, x: Tensor, first_layer: int = 0) -> Prediction | AnchorPrediction:
        maps = self.feature_maps(x, first_layer)
        prediction: Prediction | AnchorPrediction = self.head(
            [attend(m) for attend, m in zip(self.attention, maps, strict=True)]
        )
        return prediction
