import shutil

import pytest

from swath.graph.errors import SwathError
from swath.hw.board import Resources
from swath.hw.core import KERNELS, TOP, write_core
from swath.hw.folding import fold
from swath.hw.lint import lint
from swath.hw.synthesis import count_resources, synthesise
from tests.chains import CHAINS, named_chain


@pytest.mark.parametrize("name", CHAINS)
def test_a_generated_core_passes_lint(name, tmp_path):
    graph = named_chain(name).graph
    write_core(graph, fold(graph), tmp_path)
    lint(tmp_path, TOP)

    top = tmp_path / f"{TOP}.sv"
    top.write_text(top.read_text().replace(".IN_LANES(", ".IN_LANES(7 * "))
    with pytest.raises(SwathError):
        lint(tmp_path, TOP)


def test_yosys_maps_four_products_to_each_dsp(tmp_path):
    for kernel in ("swath_packed_dot.sv", "swath_adder_tree.sv"):
        shutil.copy(KERNELS / kernel, tmp_path)
    # Its defaults: 9 terms of two pixels and two filters.
    assert synthesise(tmp_path, "swath_packed_dot").dsp == 36 // 4


def test_memories_count_as_the_luts_that_they_take():
    cells = {"LUT6": 5, "RAM32M16": 2, "SRL16E": 3, "FDRE": 7, "RAMB18E2": 3, "RAMB36E2": 1, "CARRY4": 9}
    assert count_resources(cells) == Resources(dsp=0, lut=24, ff=7, bram36=2.5, uram=0)
    with pytest.raises(SwathError, match=r"can't count: \$mem"):
        count_resources({"$mem": 1})
