"""Lowering the golden model to the integer graph."""

import torch
from torch import Tensor

from ..detector.network import PIXEL_EXPONENT
from ..graph import arithmetic as arith
from ..graph.arithmetic import Integers
from ..graph.errors import SwathError
from ..graph.graph import INPUT, Graph
from ..graph.nodes import Conv, Dense, Node, Output, ScaledTable, SqueezeExcite, Thresholds
from ..graph.stream import Stream
from .activations import TableActivation
from .golden import GoldenModel
from .layers import QuantCBS, QuantDense, QuantSqueezeExcite
from .quantizers import Quantizer, integers, weight_codes
from .thresholds import SILU_LOWEST_AT, find_thresholds

PIXEL_BITS = 8


@torch.no_grad()
def lower(golden: GoldenModel, height: int, width: int) -> Graph:
    nodes: list[Node] = []
    source, bits = Output(source=INPUT, exponent=PIXEL_EXPONENT, zero_point=0), PIXEL_BITS
    for name, stage in golden.stages.items():
        if isinstance(stage, QuantCBS):
            nodes.append(_lower_cbs(name, stage, source, bits))
        else:
            nodes.append(_lower_se(name, stage, source))
        grid = stage.output
        source, bits = Output(source=name, exponent=grid.exponent, zero_point=grid.zero_point), grid.bits
    first = nodes[0]
    assert isinstance(first, Conv)
    pixels = Stream(height=height, width=width, channels=first.weights.shape[3], bits=PIXEL_BITS)
    return Graph(input=pixels, nodes=tuple(nodes), outputs=(source,))


def _lower_cbs(name: str, cbs: QuantCBS, source: Output, input_bits: int) -> Conv:
    if float(cbs.input_step) != 2.0**source.exponent:
        raise SwathError(f"{name} was not calibrated for the output of {source.source}")
    weights = weight_codes(cbs.conv).transpose(0, 2, 3, 1)
    # The fabric multiplies raw codes; the activation takes out what the zero point adds.
    zero_sums = source.zero_point * weights.sum(axis=(1, 2, 3))
    activation: Thresholds | ScaledTable
    if isinstance(cbs.activation, TableActivation):
        activation = _lower_table(cbs.activation, cbs.sum_steps, zero_sums)
    else:
        limit = arith.accumulator_limit(weights[0].size, cbs.weight_bits, input_bits)
        activation = _lower_thresholds(cbs, zero_sums, limit)
    return Conv(
        name=name,
        sources=(source.source,),
        weights=weights,
        weight_bits=cbs.weight_bits,
        stride=cbs.conv.stride[0],
        pad_code=source.zero_point,
        activation=activation,
    )


def _lower_thresholds(cbs: QuantCBS, zero_sums: Integers, limit: int) -> Thresholds:
    def sums(accumulators: Integers) -> Tensor:
        return (torch.from_numpy(accumulators - zero_sums[:, None]) * cbs.sum_steps[:, None])[None, ..., None]

    def code(accumulators: Integers) -> Integers:
        return cbs.output.codes(cbs.activation(sums(accumulators), cbs.sum_steps)[0, ..., 0])

    def past_dip(accumulators: Integers) -> Integers:
        return integers((cbs.activation.bn(sums(accumulators))[0, ..., 0] > SILU_LOWEST_AT).double())

    return find_thresholds(code, past_dip, len(zero_sums), limit, cbs.output.bits)


def _lower_table(activation: TableActivation, sum_steps: Tensor, zero_sums: Integers) -> ScaledTable:
    gain, offset, shift = activation.fixed_point_affine(sum_steps)
    fine = activation.index.step / 2**shift
    multipliers = integers(gain * sum_steps / fine)
    return ScaledTable(
        bits=activation.output.bits,
        multipliers=multipliers,
        biases=integers(offset / fine) - zero_sums * multipliers + (_half_range(activation.index) << shift),
        shift=shift,
        table=activation.output.codes(activation.silu(_every_value(activation.index))),
    )


def _lower_se(name: str, se: QuantSqueezeExcite, source: Output) -> SqueezeExcite:
    return SqueezeExcite(
        name=name,
        sources=(source.source,),
        reduce=_lower_dense(se.reduce, se.mean),
        expand=_lower_dense(se.expand, se.reduce.output),
        gate_table=se.gate.codes(se.sigmoid(_every_value(se.expand.output))),
        input_zero=source.zero_point,
        output_zero=se.output.zero_point,
        shift=se.output.exponent - source.exponent - se.gate.exponent,
    )


def _lower_dense(dense: QuantDense, source: Quantizer) -> Dense:
    weights = weight_codes(dense.product)
    shift = dense.output.exponent - dense.bias_grid.exponent
    biases = dense.bias_grid.codes(dense.bias_grid(dense.bias)) - source.zero_point * weights.sum(axis=1)
    if dense.signed_output:
        biases += _half_range(dense.output) << shift
    return Dense(weights=weights, biases=biases, shift=shift)


def _half_range(signed: Quantizer) -> int:
    """Adding this makes a signed code a table's index. It is even, so ties still round the same way."""
    return 1 << signed.bits - 1


def _every_value(signed: Quantizer) -> Tensor:
    return torch.arange(-_half_range(signed), _half_range(signed), dtype=torch.float64) * signed.step
