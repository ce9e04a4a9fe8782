import copy

import numpy as np
import pytest
import torch
from torch import nn

from swath.detector.models import create_model
from swath.detector.network import normalise
from swath.detector.weights import LayerBits, WeightsInfo, save_weights
from swath.graph.errors import SwathError
from swath.quant.calibrate import calibrate
from swath.quant.golden import GoldenModel, split_network
from swath.quant.stem import load_model, quantize_layers, restore_float_layers
from tests.chains import CHAINS, float_layers, make_tiles

TILES = make_tiles(32, 64, np.random.default_rng(0))
PIXELS = torch.from_numpy(TILES)


def widths(bits, count=2):
    return (LayerBits(weight_bits=bits, output_bits=bits),) * count


def run(layers):
    return nn.Sequential(*layers)(normalise(PIXELS))


def calibrated(bits):
    torch.manual_seed(0)
    parent = float_layers(CHAINS["stem"][2], TILES)
    layers = copy.deepcopy(parent)
    quantize_layers(layers, widths(bits))
    calibrate(layers, PIXELS)
    return parent, layers


@pytest.mark.parametrize(("bits", "most"), [(8, 0.05), (4, 0.35)])
def test_calibration_stays_near_the_float_layers(bits, most):
    parent, layers = calibrated(bits)
    assert (run(layers) - run(parent)).norm() / run(parent).norm() < most


def test_calibration_can_be_undone():
    parent, layers = calibrated(8)
    restore_float_layers(layers)
    assert (run(layers.eval()) - run(parent)).norm() / run(parent).norm() < 0.01


@pytest.mark.parametrize("bits", [4, 8])
def test_gradients_reach_every_parameter(bits):
    _, layers = calibrated(bits)
    run(layers.train()).square().mean().backward()
    assert [name for name, parameter in layers.named_parameters() if not parameter.grad.any()] == []


def test_a_layer_that_the_fabric_lacks_is_named():
    with pytest.raises(SwathError, match=r"layer 2 is C2f.*cut after layer 1"):
        quantize_layers(create_model("yolov8n", 1).layers, widths(4, 3))


@pytest.mark.parametrize("bits", [4, 7])
def test_saved_weights_give_the_same_codes_and_nearly_the_same_scores(bits, tmp_path):
    model = create_model("yolov8n-ctam-se", 1).eval()
    model.layers[0], model.layers[1] = calibrated(bits)[1]
    info = WeightsInfo(model="yolov8n-ctam-se", classes=("a",), quantized=widths(bits))
    save_weights(tmp_path / "w", model, info)
    loaded, loaded_info = load_model(tmp_path / "w")

    assert loaded_info == info
    assert np.array_equal(GoldenModel(loaded.layers)(TILES[0]), GoldenModel(model.layers)(TILES[0]))
    whole = model(normalise(PIXELS[:1])).class_logits
    torch.testing.assert_close(split_network(loaded, 2)(TILES[0]).class_logits, whole, atol=1e-3, rtol=0)
