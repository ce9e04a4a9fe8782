"""Convolution on the CPU, one tile at a time: oneDNN's kernel, or Winograd's F(4×4, 3×3)."""

import math
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor, nn

# Below these, Winograd's transforms and its larger weights cost more than the products that they save.
WINOGRAD_CHANNELS = 64
WINOGRAD_PIXELS = 400

_OUT, _IN = 4, 6  # the sides of an output block, and of the input that it needs
# Lavin and Gray's Bᵀ, G and Aᵀ, which evaluate polynomials at 0, ±1, ±2 and infinity.
_INPUT = torch.tensor(
    [
        [4.0, 0, -5, 0, 1, 0],
        [0, -4, -4, 1, 1, 0],
        [0, 4, -4, -1, 1, 0],
        [0, -2, -1, 2, 1, 0],
        [0, 2, -1, -2, 1, 0],
        [0, 4, 0, -5, 0, 1],
    ]
)
_KERNEL = (
    torch.tensor([[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]).double() / 24
)
_OUTPUT = torch.tensor([[1.0, 1, 1, 1, 1, 0], [0, 1, -1, 2, -2, 0], [0, 1, 1, 4, 4, 0], [0, 1, -1, 8, -8, 1]])


class Scratch:
    """Memory that every layer uses in turn, so that it stays mapped and in the cache."""

    def __init__(self) -> None:
        self._slots: dict[int, Tensor] = {}
        self._frames: dict[tuple[int, ...], Tensor] = {}

    def take(self, slot: int, *shape: int) -> Tensor:
        size = math.prod(shape)
        if slot not in self._slots or len(self._slots[slot]) < size:
            self._slots[slot] = torch.zeros(size)
        return self._slots[slot][:size].view(shape)

    def framed(self, x: Tensor, before: int, after: int) -> Tensor:
        """One tile's (1, channels, height, width) as (height, width, channels) inside a border of zeros."""
        _, channels, height, width = x.shape
        key = (channels, height, width, before, after)
        if key not in self._frames:
            self._frames[key] = torch.zeros(before + height + after, before + width + after, channels)
        frame = self._frames[key]
        frame[before : before + height, before : before + width] = x[0].permute(1, 2, 0)
        return frame


class CpuConv(nn.Module):
    """Stands in for `ConvSiLU` or `Conv2d`. It prepares its weights when it first meets a shape."""

    def __init__(self, conv: nn.Conv2d, scratch: Scratch, *, silu: bool) -> None:
        super().__init__()
        self._prepare = partial(_kernel, conv, "swish" if silu else "none", scratch)
        self._kernels: dict[torch.Size, Callable[[Tensor], Tensor]] = {}

    def forward(self, x: Tensor) -> Tensor:
        if x.shape not in self._kernels:
            self._kernels[x.shape] = self._prepare(x.shape)
        return self._kernels[x.shape](x)


def _kernel(
    conv: nn.Conv2d, activation: str, scratch: Scratch, shape: torch.Size
) -> Callable[[Tensor], Tensor]:
    geometry = (conv.padding, conv.stride, conv.dilation, conv.groups)
    large = min(conv.weight.shape[:2]) >= WINOGRAD_CHANNELS and shape[2] * shape[3] >= WINOGRAD_PIXELS
    if large and conv.kernel_size == (3, 3) and geometry == ((1, 1), (1, 1), (1, 1), 1):
        return _Winograd(conv, activation, shape, scratch)
    return _Direct(conv.weight, conv.bias, activation, shape, geometry)


class _Direct:
    """oneDNN on weights in its own layout, with the activation in the same pass."""

    def __init__(
        self,
        weight: Tensor,
        bias: Tensor | None,
        activation: str,
        shape: Sequence[int],
        geometry: Sequence[object],
    ) -> None:
        """`geometry` is padding, stride, dilation and groups."""
        self._weight = torch.ops.mkldnn._reorder_convolution_weight(weight, *geometry, list(shape))
        self._rest = (bias, *geometry, activation, [], "")

    def __call__(self, x: Tensor) -> Tensor:
        x = x.contiguous(memory_format=torch.channels_last)
        y: Tensor = torch.ops.mkldnn._convolution_pointwise.default(x, self._weight, *self._rest)
        return y


class _Winograd:
    """36 products for each 4×4 block of outputs, in place of 144."""

    def __init__(self, conv: nn.Conv2d, activation: str, shape: torch.Size, scratch: Scratch) -> None:
        self._scratch, outputs = scratch, conv.out_channels
        weights = torch.einsum("ia,ocab,jb->ijco", _KERNEL, conv.weight.double(), _KERNEL)
        self._weights = weights.flatten(0, 1).float().contiguous()
        # A convolution that only copies is the way to oneDNN's SiLU, three times as fast as PyTorch's.
        copying, geometry = torch.ones(outputs, 1, 1, 1), ((0, 0), (1, 1), (1, 1), outputs)
        self._activate = _Direct(copying, conv.bias, activation, (1, outputs, *shape[2:]), geometry)

    def __call__(self, x: Tensor) -> Tensor:
        take, (_, inputs, outputs), (height, width) = self._scratch.take, self._weights.shape, x.shape[2:]
        rows, columns = -(-height // _OUT), -(-width // _OUT)
        frame = self._scratch.framed(x, 1, _OUT)
        blocks = frame.unfold(0, _IN, _OUT).unfold(1, _IN, _OUT).permute(3, 4, 0, 1, 2)
        spectra = self._transform(_INPUT, take(0, *blocks.shape).copy_(blocks), 0).view(_IN**2, -1, inputs)
        products = torch.bmm(spectra, self._weights, out=take(1, _IN**2, rows * columns, outputs))
        sums = self._transform(_OUTPUT, products, 1).view(_OUT, _OUT, rows, columns, outputs)
        y = take(0, rows, _OUT, columns, _OUT, outputs).copy_(sums.permute(2, 0, 3, 1, 4))
        return self._activate(y.view(1, rows * _OUT, -1, outputs)[:, :height, :width].permute(0, 3, 1, 2))

    def _transform(self, matrix: Tensor, blocks: Tensor, slot: int) -> Tensor:
        """matrix @ block @ matrixᵀ. The block's two axes come first, and the result takes its `slot`."""
        take, side, count = self._scratch.take, len(matrix), blocks.numel() // _IN**2
        # Batched, because MKL rounds one wide product differently for each number of threads.
        columns = blocks.view(_IN, _IN, count).transpose(0, 1)
        half = torch.bmm(matrix.expand(_IN, -1, -1), columns, out=take(1 - slot, _IN, side, count))
        return torch.bmm(matrix.expand(side, -1, -1), half.transpose(0, 1), out=take(slot, side, side, count))
