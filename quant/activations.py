"""BatchNorm, SiLU and the output quantizer, in the two forms that the fabric computes exactly."""

import torch
from brevitas.core.function_wrapper import Identity
from brevitas.core.quant import IntQuant
from torch import Tensor, nn

from ..graph import arithmetic as arith
from .quantizers import Quantizer

_OFFSET_BITS = 42  # leaves room in the fabric's bias for the input's zero point
_MAX_SHIFT = 28


class ThresholdActivation(nn.Module):
    """Up to 5 bits. BatchNorm and SiLU stay real-valued, since thresholds can follow any function."""

    def __init__(self, bn: nn.BatchNorm2d, bits: int) -> None:
        super().__init__()
        self.bn = bn
        self.output = Quantizer(bits)

    def forward(self, sums: Tensor, sum_steps: Tensor) -> Tensor:
        return self.silu(self.bn(sums))

    def silu(self, x: Tensor) -> Tensor:
        rounded: Tensor = self.output(nn.functional.silu(x))
        return rounded


class TableActivation(ThresholdActivation):
    """Above 5 bits. BatchNorm becomes an integer multiply and add, and SiLU sees a quantized input."""

    def __init__(self, bn: nn.BatchNorm2d, bits: int) -> None:
        super().__init__(bn, bits)
        self.index = Quantizer(bits + arith.TABLE_EXTRA_BITS, signed=True)
        self.constants = IntQuant(narrow_range=True, signed=True, input_view_impl=Identity())

    def forward(self, sums: Tensor, sum_steps: Tensor) -> Tensor:
        if self.training:
            return self.silu(self.index(self.bn(sums)))
        gain, offset, _ = self.fixed_point_affine(sum_steps)
        return self.silu(self.index(sums * gain[:, None, None] + offset[:, None, None]))

    def fixed_point_affine(self, sum_steps: Tensor) -> tuple[Tensor, Tensor, int]:
        """BatchNorm's gain and offset, rounded `shift` bits finer than the table's index; and that shift."""
        bn = self.bn
        assert bn.running_mean is not None and bn.running_var is not None
        gain = bn.weight / (bn.running_var + bn.eps).sqrt()
        offset = bn.bias - bn.running_mean * gain
        steepest = (gain * sum_steps / self.index.step).abs().max()
        shift = int(torch.log2(arith.weight_limit(arith.MULTIPLIER_BITS) / steepest).clamp(0, _MAX_SHIFT))
        fine, zero = self.index.step / 2**shift, gain.new_zeros(())
        gain = self.constants(fine / sum_steps, zero, zero + arith.MULTIPLIER_BITS, gain)
        return gain, self.constants(fine, zero, zero + _OFFSET_BITS, offset), shift
