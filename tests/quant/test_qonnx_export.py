from dataclasses import replace

import numpy as np
import onnx
import pytest
from qonnx.core.modelwrapper import ModelWrapper
from qonnx.core.onnx_exec import execute_onnx
from qonnx.util.cleanup import cleanup_model

from swath.detector.blocks import CBS
from swath.graph.errors import SwathError
from swath.quant.qonnx_export import to_qonnx
from tests.chains import CHAINS, make_chain, named_chain, with_wrong_weight


def codes(model, graph, tile):
    (output,), name = graph.outputs, model.graph.input[0].name
    (features,) = execute_onnx(model, {name: tile.transpose(2, 0, 1)[None].astype(np.float32)}).values()
    return features[0].transpose(1, 2, 0) / 2.0**output.exponent + output.zero_point


@pytest.mark.parametrize("name", CHAINS)
def test_qonnxs_executor_equals_the_golden_model(name):
    chain = named_chain(name)
    model = to_qonnx(chain.graph, "id")
    onnx.checker.check_model(model, full_check=True)
    for tile in chain.tiles:
        assert np.array_equal(codes(ModelWrapper(model), chain.graph, tile), chain.golden(tile))


def test_it_is_still_equal_after_qonnxs_cleanup():
    chain = named_chain("stem")
    cleaned = cleanup_model(ModelWrapper(to_qonnx(chain.graph, "id")))
    assert np.array_equal(codes(cleaned, chain.graph, chain.tiles[0]), chain.golden(chain.tiles[0]))


def test_a_wrong_weight_shows():
    chain = named_chain("stem")
    model = ModelWrapper(to_qonnx(with_wrong_weight(chain.graph, 1), "id"))
    assert not np.array_equal(codes(model, chain.graph, chain.tiles[0]), chain.golden(chain.tiles[0]))


def test_sums_that_float32_would_round_are_refused():
    graph = make_chain(4, 4, [(CBS, 64, 1, 1, 8, 8), (CBS, 2, 3, 1, 8, 4)]).graph
    first, second = graph.nodes
    heaviest = replace(second, weights=np.full_like(second.weights, 127))
    with pytest.raises(SwathError, match="layer1's sums reach 18,653,760"):
        to_qonnx(replace(graph, nodes=(first, heaviest)), "id")
