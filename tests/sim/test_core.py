"""Generated cores against the golden model: under cocotb with random stalls, and as a Verilated library."""

import pytest

from swath.graph.errors import SwathError
from swath.hw.core import write_core
from swath.hw.folding import fold
from swath.sim.cocotb_run import run_core_bench
from swath.sim.compare import compare
from swath.sim.verilated import VerilatedCore
from tests.chains import CHAINS, named_chain, with_wrong_weight


def bench(chain, folder):
    run_core_bench(chain.graph, folder, chain.tiles, chain.expected[chain.graph.nodes[-1].name], seed=3)


def edit(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


@pytest.mark.parametrize("name", CHAINS)
def test_a_core_equals_the_golden_model_under_stalls(name, tmp_path):
    chain = named_chain(name)
    write_core(chain.graph, fold(chain.graph, 3 * 1024 if name != "stem" else None), tmp_path)
    bench(chain, tmp_path)


def test_the_bench_catches_a_wrong_weight(tmp_path):
    chain = named_chain("stem")
    write_core(with_wrong_weight(chain.graph, 1), fold(chain.graph), tmp_path)
    with pytest.raises(SwathError, match=r"seed 3.*beat \d+ is"):
        bench(chain, tmp_path)


@pytest.mark.parametrize("name", ["stem", "long-and-odd"])
def test_every_layer_of_the_library_equals_the_golden_model(name, tmp_path):
    chain = named_chain(name)
    foldings = fold(chain.graph)
    write_core(chain.graph, foldings, tmp_path)
    checks = compare("rtl", chain.expected, VerilatedCore(chain.graph, foldings, tmp_path).trace(chain.tiles))
    assert [check.first_mismatch for check in checks] == [None] * len(chain.graph.nodes)


def test_the_library_shows_a_wrong_weight_at_its_layer(tmp_path):
    chain = named_chain("stem")
    foldings = fold(chain.graph)
    write_core(with_wrong_weight(chain.graph, 1), foldings, tmp_path)
    first, second, _ = compare(
        "rtl", chain.expected, VerilatedCore(chain.graph, foldings, tmp_path).trace(chain.tiles)
    )
    assert first.mismatches == 0
    assert "channel 3" in second.first_mismatch


def test_a_missing_memory_file_is_refused(tmp_path):
    graph = named_chain("stem").graph
    write_core(graph, fold(graph), tmp_path)
    (tmp_path / "layer0_level2.mem").unlink()
    with pytest.raises(SwathError, match=r"layer0_level2\.mem is missing"):
        VerilatedCore(graph, fold(graph), tmp_path)


def test_a_hang_is_reported_with_where_the_data_stopped(tmp_path):
    chain = named_chain("stem")
    foldings = fold(chain.graph)
    write_core(chain.graph, foldings, tmp_path)
    edit(tmp_path / "swath_mean.sv", "m_axis_tvalid = state == OFFERING", "m_axis_tvalid = 1'b0")
    with pytest.raises(SwathError, match=r"hung; beats so far: pixels 240 of 240.* layer1_se 0 of 15"):
        VerilatedCore(chain.graph, foldings, tmp_path).run(chain.tiles[:1])
