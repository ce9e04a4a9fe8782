"""Unbounded proofs, by temporal induction in Yosys."""

from pathlib import Path

import pytest

from swath.hw import tools
from swath.hw.hdl import KERNELS, sources

PROPERTIES = Path(__file__).with_name("swath_queue_properties.sv")


def prove(folder, top, parameters, fault=(b"", b"")):
    files = {PROPERTIES.name: PROPERTIES.read_bytes()} | sources(KERNELS, top)
    assert fault[0] in files[f"{top}.sv"]
    files[f"{top}.sv"] = files[f"{top}.sv"].replace(*fault)
    for name, content in files.items():
        (folder / name).write_bytes(content)
    settings = " ".join(f"-chparam {name} {value}" for name, value in parameters.items())
    script = (
        f"read_verilog -sv -formal -defer {' '.join(files)}; hierarchy -top {top} {settings}; prep -flatten; "
        "memory_map; async2sync; chformal -lower; select -assert-min 8 t:$assert; "
        "sat -tempinduct -prove-asserts -maxsteps 12 -verify"
    )
    tools.yosys().run(["-q", "-p", script], cwd=folder, seconds=600)


@pytest.mark.parametrize("depth", [2, 5, 8])
def test_the_fifo(tmp_path, depth):
    prove(tmp_path, "swath_fifo", {"WIDTH": 2, "DEPTH": depth})


def test_the_skid_buffer(tmp_path):
    prove(tmp_path, "swath_skid", {"WIDTH": 4})


@pytest.mark.parametrize(
    ("top", "parameters", "fault"),
    [
        ("swath_fifo", {"WIDTH": 2, "DEPTH": 3}, (b"if (fetch) fetched", b"fetched")),
        ("swath_skid", {"WIDTH": 2}, (b"if (s_axis_tready) spare", b"spare")),
    ],
)
def test_a_planted_fault_fails_the_proof(tmp_path, top, parameters, fault):
    with pytest.raises(tools.ToolError, match="proof did fail"):
        prove(tmp_path, top, parameters, fault)
