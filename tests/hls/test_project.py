import re
from dataclasses import replace

import pytest

from swath.graph.errors import SwathError
from swath.hls.project import write_project, write_vectors
from swath.hw.board import PART
from swath.sim.compare import compare
from swath.sim.csim import HlsCore, compile_project
from tests.chains import CHAINS, named_chain, with_wrong_weight


def write(graph, folder):
    write_project(graph, folder, part=PART, clock_mhz=250, budget=graph.input.pixels)


@pytest.mark.parametrize("name", CHAINS)
def test_c_simulation_equals_the_golden_model(name, tmp_path):
    chain = named_chain(name)
    write(chain.graph, tmp_path)
    checks = compare("hls", chain.expected, HlsCore(chain.graph, tmp_path).trace(chain.tiles))
    assert [check.first_mismatch for check in checks] == [None] * len(chain.graph.nodes)


def test_a_wrong_weight_is_caught_at_its_layer(tmp_path):
    chain = named_chain("stem")
    write(with_wrong_weight(chain.graph, 1), tmp_path)
    first, second, _ = compare("hls", chain.expected, HlsCore(chain.graph, tmp_path).trace(chain.tiles))
    assert first.mismatches == 0
    assert "channel 3" in second.first_mismatch


def test_the_bench_that_vitis_runs_checks_itself(tmp_path):
    chain = named_chain("stem")
    write(chain.graph, tmp_path)
    expected = chain.expected["layer1_se"].copy()
    write_vectors(tmp_path, chain.tiles, expected)
    assert "all equal" in compile_project(tmp_path).run([], cwd=tmp_path, seconds=60)

    expected[-1, -1, -1, -1] ^= 1
    write_vectors(tmp_path, chain.tiles, expected)
    with pytest.raises(SwathError, match="differs from the golden model"):
        compile_project(tmp_path).run([], cwd=tmp_path, seconds=60)


def test_the_stem_gets_short_fifos_and_reuse_factors_that_hls4ml_keeps(tmp_path, capsys):
    graph = named_chain("stem").graph
    write(replace(graph, input=replace(graph.input, height=640, width=640)), tmp_path)
    top, parameters = (
        (tmp_path / "firmware" / name).read_text() for name in ("swath_hls.cpp", "parameters.h")
    )

    assert "Invalid" not in capsys.readouterr().out
    assert re.findall(r"_mult :.*?reuse_factor = (\d+)", parameters, re.DOTALL) == ["1", "4"]
    depths = [int(depth) for depth in re.findall(r"HLS STREAM .* depth=(\d+)", top)]
    assert len(depths) == top.count("hls::stream<layer") == 6
    assert "axis port=pixels,features" in top
    assert "RESET variable=pY" in (tmp_path / "firmware/nnet_utils/nnet_conv_stream.h").read_text()
    assert max(depths) <= 640
    assert f'set part "{PART}"' in (tmp_path / "project.tcl").read_text()
