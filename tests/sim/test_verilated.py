"""The fabric as a Verilated library."""

import numpy as np
import pytest

from swath.graph.errors import SwathError
from swath.graph.preprocess import Preprocessing
from swath.hw.top import write_top
from swath.sim.compare import compare
from swath.sim.verilated import VerilatedFabric
from tests.chains import named_chain, with_wrong_weight


def library(fabric, folder):
    write_top(fabric, "rtl", folder)
    return VerilatedFabric(fabric, folder)


@pytest.mark.parametrize("name", ["stem", pytest.param("long-and-odd", marks=pytest.mark.regression)])
def test_every_layer_equals_the_golden_model(name, tmp_path):
    chain = named_chain(name)
    checks = compare("rtl", chain.expected, library(chain.fabric(), tmp_path).trace(chain.tiles))
    assert [check.first_mismatch for check in checks] == [None] * len(chain.graph.nodes)


def test_deep_samples_go_through_the_shells_preprocessing(rng, tmp_path):
    chain, source = named_chain("stem"), rng.integers(0, 4096, (9, 17, 4), dtype=np.uint16)
    stretch = Preprocessing.stretch([100, 0, 2000], [3000, 4095, 2100], bands=[3, 1, 0])
    codes, tile = library(chain.fabric(), tmp_path).trace(source[None], stretch), stretch.tile(source, 12, 20)
    assert np.array_equal(codes["pixels"][0], tile)
    assert np.array_equal(codes["layer1_se"][0], chain.golden(tile))


def test_a_wrong_weight_shows_at_its_layer(tmp_path):
    chain = named_chain("stem")
    fabric = chain.fabric(graph=with_wrong_weight(chain.graph, 1))
    first, second, _ = compare("rtl", chain.expected, library(fabric, tmp_path).trace(chain.tiles))
    assert first.mismatches == 0
    assert "channel 3" in second.first_mismatch


def test_a_missing_or_short_memory_file_is_refused(tmp_path):
    fabric = named_chain("stem").fabric()
    write_top(fabric, "rtl", tmp_path)
    (tmp_path / "layer0_level2.mem").write_text("0\n")
    with pytest.raises(SwathError, match=r"layer0_level2\.mem has 1 words, not 16"):
        VerilatedFabric(fabric, tmp_path)
    (tmp_path / "layer0_level2.mem").unlink()
    with pytest.raises(SwathError, match=r"layer0_level2\.mem is missing"):
        VerilatedFabric(fabric, tmp_path)


@pytest.mark.regression
def test_a_hang_is_reported_with_where_the_data_stopped(tmp_path):
    chain = named_chain("stem")
    write_top(chain.fabric(), "rtl", tmp_path)
    mean = tmp_path / "swath_mean.sv"
    mean.write_text(mean.read_text().replace("m_axis_tvalid = state == OFFERING", "m_axis_tvalid = 1'b0"))
    with pytest.raises(SwathError, match=r"hung; beats so far: .*pixels 240 of 240.* layer1_se 0 of"):
        VerilatedFabric(chain.fabric(), tmp_path).run(chain.tiles[:1])
