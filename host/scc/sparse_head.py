"""The anchor-free head's box branch, run only around the cells whose boxes are wanted."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...detector.head import DISTANCE_BINS, STRIDES, Head
from .convolution import Scratch
from .folding import ConvSiLU

# Cells go through in groups of one size. A cell then meets the same arithmetic, and gets the same bits,
# however many follow it.
GROUP = 16


class SparseBoxes:
    def __init__(self, head: Head, scratch: Scratch) -> None:
        """`head` is folded."""
        self._scales = [
            _Scale(branch, stride, scratch) for branch, stride in zip(head.box, STRIDES, strict=True)
        ]

    def __call__(self, maps: Sequence[Tensor], cells: Tensor) -> Tensor:
        """One tile's boxes at `cells`, which are numbered as in `Prediction`."""
        boxes, first = torch.empty(len(cells), 4), 0
        for scale, x in zip(self._scales, maps, strict=True):
            end = first + x.shape[2] * x.shape[3]
            here = (first <= cells) & (cells < end)
            if here.any():
                boxes[here] = scale(x, cells[here] - first)
            first = end
        return boxes


class _Scale:
    """Two 3×3 convolutions and a 1×1, as products on the 5×5 patch that a cell sees."""

    def __init__(self, branch: nn.Module, stride: int, scratch: Scratch) -> None:
        first, second, last = branch.children()
        assert isinstance(first, ConvSiLU) and isinstance(second, ConvSiLU) and isinstance(last, nn.Conv2d)
        self._layers = [
            (conv.weight.permute(0, 2, 3, 1).flatten(1), conv.bias)
            for conv in (first.conv, second.conv, last)
        ]
        self._stride, self._scratch = stride, scratch

    def __call__(self, x: Tensor, cells: Tensor) -> Tensor:
        frame, width = self._scratch.framed(x, 2, 2), x.shape[3]
        windows = frame.unfold(0, 3, 1).unfold(1, 3, 1).permute(0, 1, 3, 4, 2)
        # The second convolution pads with zeros, not with what the first would give outside the map.
        inside = nn.functional.pad(torch.ones(x.shape[2:]), (1, 1, 1, 1))
        groups = nn.functional.pad(cells, (0, -len(cells) % GROUP)).split(GROUP)
        boxes = [self._group(windows, inside, group // width, group % width) for group in groups]
        return torch.cat(boxes)[: len(cells)]

    def _group(self, windows: Tensor, inside: Tensor, rows: Tensor, columns: Tensor) -> Tensor:
        linear, silu, (first, second, last) = nn.functional.linear, nn.functional.silu, self._layers
        around = rows[:, None, None] + torch.arange(3)[:, None], columns[:, None, None] + torch.arange(3)
        y = silu(linear(windows[around].flatten(3), *first)) * inside[around][..., None]
        logits = linear(silu(linear(y.flatten(1), *second)), *last).view(GROUP, 4, DISTANCE_BINS)
        distances = (logits.softmax(-1) * torch.arange(DISTANCE_BINS)).sum(-1)
        centres = torch.stack([columns, rows], dim=1) + 0.5
        return torch.cat([centres - distances[:, :2], centres + distances[:, 2:]], dim=1) * self._stride
