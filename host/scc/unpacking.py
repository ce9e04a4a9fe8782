"""From the link's packed bytes to the later layers' inputs, on whichever device holds them."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...graph.bundle import Features
from ...graph.stream import Stream


def unpack_features(
    packed: Tensor, features: Sequence[Features], dtype: torch.dtype = torch.float32
) -> list[Tensor]:
    return dequantize(unpack_codes(packed, [each.stream for each in features]), features, dtype)


def unpack_codes(packed: Tensor, streams: Sequence[Stream]) -> list[Tensor]:
    """(batch, bytes) to a (batch, height, width, channels) for each stream, all uint8:
    `graph.stream.unpack_frames` in PyTorch."""
    frames, start = [], 0
    for stream in streams:
        end = start + stream.values * stream.bits
        part = packed[:, start // 8 : -(-end // 8)]
        if shift := start % 8:
            part = (part >> shift) | (nn.functional.pad(part[:, 1:], (0, 1)) << (8 - shift))
        frames.append(_unpack_frame(part, stream))
        start = end
    return frames


def dequantize(
    codes: Sequence[Tensor], features: Sequence[Features], dtype: torch.dtype = torch.float32
) -> list[Tensor]:
    """Each to (batch, channels, height, width), with the channels still last in memory."""
    return [
        frame.to(dtype).sub_(each.zero_point).mul_(2.0**each.exponent).permute(0, 3, 1, 2)
        for frame, each in zip(codes, features, strict=True)
    ]


def _unpack_frame(packed: Tensor, stream: Stream) -> Tensor:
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
