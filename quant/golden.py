"""The golden model: the Brevitas stages themselves, in eval mode, on the CPU, in float64."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import nn

from ..detector.head import Prediction
from ..detector.images import Pixels
from ..detector.network import Detector, normalise
from ..detector.predict import TileNetwork, float_network
from ..graph.errors import SwathError
from ..graph.stream import Codes
from .stem import stages


class GoldenModel:
    def __init__(self, layers: nn.ModuleList) -> None:
        self.stages = {name: copy.deepcopy(s).cpu().double().eval() for name, s in stages(layers).items()}
        if not self.stages:
            raise SwathError("the model has no quantized layers")

    @torch.no_grad()
    def trace(self, tile: Pixels) -> dict[str, Codes]:
        """Every stage's output for one tile."""
        x, codes = normalise(torch.from_numpy(tile)[None].double()), {}
        for name, stage in self.stages.items():
            x = stage(x)
            codes[name] = stage.output.codes(x[0].permute(1, 2, 0)).astype("uint8")
        return codes

    def trace_all(self, tiles: Codes) -> dict[str, Codes]:
        """The same for a stack of tiles."""
        traces = [self.trace(tile) for tile in tiles]
        return {stage: np.stack([trace[stage] for trace in traces]) for stage in traces[0]}

    def __call__(self, tile: Pixels) -> Codes:
        return self.trace(tile).popitem()[1]


def split_network(model: Detector, fabric_layers: int) -> TileNetwork:
    """Runs the first `fabric_layers` on the golden model, and the rest in PyTorch."""
    if not fabric_layers:
        return float_network(model)
    golden, rest = GoldenModel(model.layers), after_fabric(model, fabric_layers)
    return lambda tile: rest(golden(tile))


def after_fabric(model: Detector, fabric_layers: int) -> Callable[[Codes], Prediction]:
    """The rest of the detector, from the codes at the cut."""
    grid = stages(model.layers).popitem()[1].output

    def network(at_cut: Codes) -> Prediction:
        # One memory layout, so that equal codes give equal boxes whichever fabric made them.
        codes = torch.from_numpy(at_cut).contiguous().to(grid.step.device)
        features = (codes[None].permute(0, 3, 1, 2).float() - grid.zero_point) * grid.step
        prediction: Prediction = model(features, fabric_layers)
        return prediction

    return network
