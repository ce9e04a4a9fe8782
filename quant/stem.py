"""The stem: a model's first layers, quantized, as the stages that the fabric runs."""

from collections.abc import Sequence
from pathlib import Path

from torch import nn

from ..detector.blocks import CBS, SEConv
from ..detector.models import create_model
from ..detector.network import Detector
from ..detector.weights import LayerBits, WeightsInfo, load_state, read_weights
from ..graph.errors import SwathError
from .layers import QuantCBS, QuantSEConv, QuantSqueezeExcite

Stage = QuantCBS | QuantSqueezeExcite


def quantize_layers(layers: nn.ModuleList, bits: Sequence[LayerBits]) -> None:
    """Swaps the first float layers for their Brevitas forms, which then need calibrating or loading."""
    for index, (layer, widths) in enumerate(zip(layers, bits, strict=False)):
        if isinstance(layer, CBS):
            layers[index] = QuantCBS(layer, widths)
        elif isinstance(layer, SEConv):
            layers[index] = QuantSEConv(layer, widths)
        else:
            raise SwathError(
                f"layer {index} is {type(layer).__name__}, and the fabric runs only CBS and SEConv; "
                f"cut after layer {index - 1}"
            )


def restore_float_layers(layers: nn.ModuleList) -> None:
    """The reverse of `quantize_layers`, so that quantized weights can start a run at other widths."""
    for index, layer in enumerate(layers):
        if isinstance(layer, QuantCBS | QuantSEConv):
            layers[index] = layer.to_float()


def stages(layers: nn.ModuleList) -> dict[str, Stage]:
    """The quantized stages in order, by the names that the graph's nodes take."""
    found: dict[str, Stage] = {}
    for index, layer in enumerate(layers):
        if isinstance(layer, QuantCBS):
            found[f"layer{index}"] = layer
        elif isinstance(layer, QuantSEConv):
            found |= {f"layer{index}_conv": layer.cbs, f"layer{index}_se": layer.se}
    return found


def load_model(path: Path) -> tuple[Detector, WeightsInfo]:
    """A float or quantized model from `swath train`, in eval mode."""
    info, state = read_weights(path)
    model = create_model(info.model, len(info.classes))
    quantize_layers(model.layers, info.quantized)
    load_state(model, state, path)
    return model.eval(), info
