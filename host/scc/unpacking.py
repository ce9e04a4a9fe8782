"""From the link's packed bytes to the next layer's input, on whichever device holds them."""

import math

import torch
from torch import Tensor, nn

from ...graph.bundle import Features
from ...graph.stream import Stream


def unpack_codes(packed: Tensor, stream: Stream) -> Tensor:
    """(batch, bytes) to (batch, height, width, channels), both uint8: `graph.stream.unpack` in PyTorch."""
    bits = stream.bits
    period = math.lcm(bits, 8)  # bits after which codes and bytes line up again
    groups = nn.functional.pad(packed, (0, -packed.shape[1] % (period // 8))).unflatten(1, (-1, period // 8))
    codes = []
    for start in range(0, period, bits):
        byte, shift = divmod(start, 8)
        code = groups[..., byte] >> shift
        if shift + bits > 8:
            code |= groups[..., byte + 1] << (8 - shift)
        codes.append(code & (2**bits - 1))
    return torch.stack(codes, dim=-1).flatten(1)[:, : stream.values].reshape(-1, *stream.shape)


def dequantize(codes: Tensor, features: Features, dtype: torch.dtype = torch.float32) -> Tensor:
    """To (batch, channels, height, width), with the channels still last in memory."""
    return codes.to(dtype).sub_(features.zero_point).mul_(2.0**features.exponent).permute(0, 3, 1, 2)
