"""Choosing every quantizer's step from a float model and a few images."""

import math
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from ..detector.network import PIXEL_EXPONENT, normalise
from ..graph import arithmetic as arith
from .activations import TableActivation
from .layers import QuantCBS, QuantDense, QuantSqueezeExcite
from .quantizers import Quantizer, weight_steps
from .stem import stages

SILU_DEPTH = 0.2785  # SiLU's least value is minus this
LOGIT_EXPONENT = -4  # 8 bits then span ±8, past which a sigmoid is flat
MAX_SAMPLES = 1_000_000


@torch.no_grad()
def calibrate(layers: nn.ModuleList, pixels: Tensor) -> None:
    """Fits each stage to what the already quantized stages before it put out for 8-bit `pixels`."""
    layers.eval()
    x, exponent, zero_point = normalise(pixels), PIXEL_EXPONENT, 0
    for stage in stages(layers).values():
        if isinstance(stage, QuantCBS):
            _calibrate_cbs(stage, x, exponent)
        else:
            _calibrate_se(stage, x, exponent, zero_point)
        x, exponent, zero_point = stage(x), stage.output.exponent, stage.output.zero_point


def _calibrate_cbs(cbs: QuantCBS, x: Tensor, input_exponent: int) -> None:
    cbs.input_step.fill_(2.0**input_exponent)
    _fit_weights(cbs)
    _fit_output(cbs.output, nn.functional.silu(cbs.activation.bn(cbs.conv(x))), range(-12, 6))
    if isinstance(cbs.activation, TableActivation):
        cbs.activation.index.set_grid(cbs.output.exponent - 1)


def _fit_weights(cbs: QuantCBS) -> None:
    """Rounding a step to a power of two could waste a bit. Instead the channel's weights are
    stretched until their best step is one, and BatchNorm undoes the stretch."""
    weights, limit = cbs.conv.weight.flatten(1), arith.weight_limit(cbs.weight_bits)
    clips = torch.linspace(0.25, 1, 31, device=weights.device)[:, None, None]
    trials = clips * weights.abs().amax(1, keepdim=True).clamp(min=1e-8) / limit
    errors = ((weights / trials).round().clamp(-limit, limit) * trials - weights).square().sum(2)
    best = trials[..., 0].gather(0, errors.argmin(0, keepdim=True))[0]
    steps = best.new_tensor([2.0 ** round(math.log2(step)) for step in best.tolist()])
    stretch = steps / best

    bn = cbs.activation.bn
    assert bn.running_mean is not None and bn.running_var is not None
    weight_steps(cbs.conv).copy_(steps.view(-1, 1, 1, 1))
    cbs.conv.weight.mul_(stretch.view(-1, 1, 1, 1))
    bn.weight.mul_(((bn.running_var + bn.eps / stretch**2) / (bn.running_var + bn.eps)).sqrt())
    bn.running_mean.mul_(stretch)
    bn.running_var.mul_(stretch**2)


def _fit_output(quantizer: Quantizer, values: Tensor, exponents: Iterable[int]) -> None:
    """Takes the step with the least squared error, and a zero point that just covers SiLU's dip."""
    # An odd stride visits every channel.
    sample = values.flatten()[:: values.numel() // MAX_SAMPLES | 1]

    def error(exponent: int) -> float:
        zero_point = min(round(SILU_DEPTH / 2.0**exponent), arith.max_zero_point(quantizer.bits))
        quantizer.set_grid(exponent, zero_point)
        return float((quantizer(sample) - sample).square().mean())

    error(min(exponents, key=error))


def _calibrate_se(se: QuantSqueezeExcite, x: Tensor, exponent: int, zero_point: int) -> None:
    se.mean.set_grid(exponent - arith.MEAN_FRACTION_BITS, zero_point << arith.MEAN_FRACTION_BITS)
    means = se.squeeze(x)

    sum_exponent = _fit_dense(se.reduce, se.mean.exponent)
    hidden = se.reduce.product(means) + se.reduce.bias
    # Twice the largest value seen, since other frames have other means.
    se.reduce.output.set_grid(max(sum_exponent, _covering_exponent(2 * hidden.relu(), arith.DENSE_BITS)))
    se.expand.output.set_grid(max(_fit_dense(se.expand, se.reduce.output.exponent), LOGIT_EXPONENT))
    se.gate.set_grid(-arith.GATE_BITS)

    gates = se.sigmoid(se.expand(se.reduce(means)))
    _fit_output(se.output, x * gates[:, :, None, None], range(exponent - arith.GATE_BITS, exponent + 1))


def _fit_dense(dense: QuantDense, input_exponent: int) -> int:
    """Sets the grids of the weights and the bias, and returns the accumulator's exponent."""
    weight_exponent = _covering_exponent(dense.product.weight, arith.DENSE_BITS - 1)
    weight_steps(dense.product).fill_(2.0**weight_exponent)
    dense.bias_grid.set_grid(weight_exponent + input_exponent)
    return weight_exponent + input_exponent


def _covering_exponent(values: Tensor, bits: int) -> int:
    # The floor keeps a dead layer from getting a grid too fine for what training may make of it.
    return math.ceil(math.log2(max(float(values.abs().max()), 0.5) / ((1 << bits) - 1)))
