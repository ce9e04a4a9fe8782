"""The anchor-free head's box branch, run only around the cells whose boxes are wanted."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...detector.head import DISTANCE_BINS, STRIDES, Head
from .convolution import Scratch
from .folding import ConvSiLU

# A cell's rank alone settles how its box is computed, so it gets the same bits however many cells follow.
GROUP = 16  # cells in one product
SPARSE_SHARE = 1 / 32  # of a map's cells; the ones after these come from running the branch everywhere


class SparseBoxes:
    def __init__(self, head: Head, scratch: Scratch) -> None:
        """`head` is folded."""
        self._scales = [
            _Scale(branch, stride, scratch) for branch, stride in zip(head.box, STRIDES, strict=True)
        ]

    def __call__(self, maps: Sequence[Tensor], cells: Tensor) -> Tensor:
        """One tile's boxes at `cells`, which are numbered as in `Prediction` and come best first."""
        boxes, first = torch.empty(len(cells), 4), 0
        for scale, x in zip(self._scales, maps, strict=True):
            end = first + x.shape[2] * x.shape[3]
            here = (first <= cells) & (cells < end)
            if here.any():
                boxes[here] = scale(x, cells[here] - first)
            first = end
        return boxes


class _Scale:
    def __init__(self, branch: nn.Module, stride: int, scratch: Scratch) -> None:
        first, second, last = branch.children()
        assert isinstance(first, ConvSiLU) and isinstance(second, ConvSiLU) and isinstance(last, nn.Conv2d)
        self._layers = [
            (conv.weight.permute(0, 2, 3, 1).flatten(1), conv.bias)
            for conv in (first.conv, second.conv, last)
        ]
        self._branch, self._stride, self._scratch = branch, stride, scratch

    def __call__(self, x: Tensor, cells: Tensor) -> Tensor:
        height, width = x.shape[2:]
        most = GROUP * math.ceil(height * width * SPARSE_SHARE / GROUP)
        best, rest = cells[:most], cells[most:]
        frame = self._scratch.framed(x, 2, 2)
        groups = nn.functional.pad(best, (0, -len(best) % GROUP)).split(GROUP)
        boxes = [self._decode(self._logits(frame, group), group, width) for group in groups]
        if len(rest):
            logits = self._branch(x)[0].flatten(1).T
            boxes.append(self._decode(logits, torch.arange(height * width), width)[rest])
        return torch.cat(boxes)[: len(cells)]

    def _logits(self, frame: Tensor, cells: Tensor) -> Tensor:
        """Two 3×3 convolutions and a 1×1, as products on the 5×5 patch that each cell sees."""
        linear, silu, (first, second, last) = nn.functional.linear, nn.functional.silu, self._layers
        pitch, steps = frame.shape[1], torch.arange(3)
        height, width = frame.shape[0] - 4, pitch - 4
        rows, columns = (
            (cells // width)[:, None, None] + steps[:, None],
            (cells % width)[:, None, None] + steps,
        )
        pixels = (rows * pitch + columns)[..., None, None] + steps[:, None] * pitch + steps
        windows = frame.flatten(0, 1).index_select(0, pixels.flatten()).view(GROUP, 3, 3, -1)
        # The second convolution pads with zeros, not with what the first would give outside the map.
        inside = (rows > 0) & (rows <= height) & (columns > 0) & (columns <= width)
        y = silu(linear(windows, *first)) * inside[..., None]
        return linear(silu(linear(y.flatten(1), *second)), *last)

    def _decode(self, logits: Tensor, cells: Tensor, width: int) -> Tensor:
        distances = (logits.reshape(-1, 4, DISTANCE_BINS).softmax(-1) * torch.arange(DISTANCE_BINS)).sum(-1)
        centres = torch.stack([cells % width, cells // width], dim=1) + 0.5
        return torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], dim=1) * self._stride
