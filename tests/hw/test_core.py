import pytest

from swath.graph.errors import SwathError
from swath.hw.board import Resources
from swath.hw.depth import Depth, logic_depths
from swath.hw.hdl import KERNELS
from swath.hw.lint import lint
from swath.hw.synthesis import count_resources, synthesise
from swath.hw.top import TOP, write_top
from tests.chains import CHAINS, named_chain


@pytest.mark.parametrize("name", CHAINS)
def test_a_generated_top_passes_lint(name, tmp_path):
    write_top(named_chain(name).fabric(), "rtl", tmp_path)
    lint(tmp_path, TOP)

    top = tmp_path / "swath_core.sv"
    top.write_text(top.read_text().replace(".IN_LANES(", ".IN_LANES(7 * "))
    with pytest.raises(SwathError):
        lint(tmp_path, TOP)


def test_yosys_maps_four_products_to_each_dsp():
    # Its defaults: 9 terms of two pixels and two filters.
    synthesis = synthesise(KERNELS, "swath_packed_dot")
    assert synthesis.resources.dsp == 36 // 4
    assert synthesis.depths["swath_adder_tree"].luts == 1


def test_depth_is_the_longest_path_to_each_files_registers():
    def cell(kind, inputs, output, source=""):
        ports = {
            "connections": {"I": inputs, "O": [output]},
            "port_directions": {"I": "input", "O": "output"},
        }
        return {"type": kind, "attributes": {"src": source}, **ports}

    cells = [
        cell("LUT2", [1, "0"], 2),
        cell("CARRY4", [2], 3),
        cell("LUT2", [3, 1], 4),
        cell("FDRE", [4], 5, "swath_a.sv:7.3-9.1"),
        cell("LUT1", [5], 6),
        cell("FDRE", [6], 1, "swath_b.sv:2.1"),
    ]
    depths = logic_depths({"cells": dict(enumerate(cells))})
    assert depths == {"swath_a": Depth(2, 4, "swath_a.sv:7"), "swath_b": Depth(1, 0, "swath_b.sv:2")}


def test_memories_count_as_the_luts_that_they_take():
    cells = {"LUT6": 5, "RAM32M16": 2, "SRL16E": 3, "FDRE": 7, "RAMB18E2": 3, "RAMB36E2": 1, "CARRY4": 9}
    assert count_resources(cells) == Resources(dsp=0, lut=24, ff=7, bram36=2.5, uram=0)
    with pytest.raises(SwathError, match=r"can't count: \$mem"):
        count_resources({"$mem": 1})
