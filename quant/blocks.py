"""The Brevitas forms of the blocks that fork and join. Each is made from its float block."""

from torch import Tensor, nn

from ..detector.blocks import SPPF, Bottleneck, C2f, Concat
from ..detector.weights import LayerBits
from .layers import QuantCBS
from .routes import QuantAdd, QuantConcat, QuantMaxPool, QuantSlice


class QuantBottleneck(nn.Module):
    def __init__(self, bottleneck: Bottleneck, bits: LayerBits) -> None:
        super().__init__()
        self.first, self.second = QuantCBS(bottleneck.first, bits), QuantCBS(bottleneck.second, bits)
        self.add = QuantAdd(bits.output_bits) if bottleneck.shortcut else None

    def forward(self, x: Tensor) -> Tensor:
        y: Tensor = self.second(self.first(x))
        return self.add(x, y) if self.add else y

    def to_float(self) -> Bottleneck:
        bottleneck = Bottleneck(self.first.conv.in_channels, shortcut=self.add is not None)
        bottleneck.first, bottleneck.second = self.first.to_float(), self.second.to_float()
        return bottleneck


class QuantC2f(nn.Module):
    def __init__(self, c2f: C2f, bits: LayerBits) -> None:
        super().__init__()
        half = c2f.split.conv.out_channels // 2
        self.split = QuantCBS(c2f.split, bits)
        self.low, self.high = QuantSlice(0, half), QuantSlice(half, half)
        self.chain = nn.ModuleList(QuantBottleneck(b, bits) for b in c2f.chain if isinstance(b, Bottleneck))
        self.concat = QuantConcat()
        self.merge = QuantCBS(c2f.merge, bits)

    def forward(self, x: Tensor) -> Tensor:
        both = self.split(x)
        parts = [self.low(both), self.high(both)]
        for bottleneck in self.chain:
            parts.append(bottleneck(parts[-1]))
        merged: Tensor = self.merge(self.concat(*parts))
        return merged

    def to_float(self) -> C2f:
        c2f = C2f(self.split.conv.in_channels, self.merge.conv.out_channels, 0, shortcut=False)
        c2f.split, c2f.merge = self.split.to_float(), self.merge.to_float()
        c2f.chain.extend(b.to_float() for b in self.chain if isinstance(b, QuantBottleneck))
        return c2f


class QuantSPPF(nn.Module):
    def __init__(self, sppf: SPPF, bits: LayerBits) -> None:
        super().__init__()
        self.reduce = QuantCBS(sppf.reduce, bits)
        self.pool = nn.ModuleList(QuantMaxPool(5) for _ in range(3))
        self.concat = QuantConcat()
        self.merge = QuantCBS(sppf.merge, bits)

    def forward(self, x: Tensor) -> Tensor:
        parts = [self.reduce(x)]
        for pool in self.pool:
            parts.append(pool(parts[-1]))
        merged: Tensor = self.merge(self.concat(*parts))
        return merged

    def to_float(self) -> SPPF:
        sppf = SPPF(self.reduce.conv.in_channels)
        sppf.reduce, sppf.merge = self.reduce.to_float(), self.merge.to_float()
        return sppf


class QuantSkip(QuantConcat, Concat):
    """The neck's concatenation with an earlier layer's output."""
