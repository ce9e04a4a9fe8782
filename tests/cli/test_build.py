from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from swath.cli.folder import Step, run_steps
from swath.graph.errors import SwathError
from swath.graph.storage import load_graph
from tests.chains import execute


def test_build_writes_one_folder_and_skips_what_is_current(swath, design):
    tile = ("height = 640, width = 640", "height = 32, width = 64")
    first = swath("build", "--design", design(tile), "--json").json
    folder = Path(first["out"])
    assert first["steps_run"] == ["graph", "rtl", "hls", "vectors", "vivado", "bundles", "scc", "report"]
    assert first["design_id"] in (folder / "report.txt").read_text()

    vectors = load_file(folder / "vectors.safetensors")
    layer0 = load_graph(folder / "graph.safetensors").nodes[0]
    assert np.array_equal(execute(layer0, vectors["pixels"], 4), vectors["layer0"][0])

    def rebuild(*changes):
        return swath("build", "--design", design(tile, *changes), "--json").json["steps_run"]

    assert rebuild() == []
    (folder / "rtl" / "swath_core.sv").unlink()
    assert rebuild() == ["rtl"]
    assert rebuild(("clock_mhz = 250", "clock_mhz = 150")) == ["hls", "vivado", "bundles", "report"]


def writes(*names):
    return lambda root: [(root / name).write_text("generated") for name in names]


def test_a_step_removes_its_own_old_files_and_no_others(tmp_path):
    run_steps([Step("a", 1, writes("old", "kept"))], tmp_path)
    (tmp_path / "notes").write_text("mine")
    run_steps([Step("a", 2, writes("kept"))], tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["kept", "notes", "swath-build.json"]


def test_a_failed_step_leaves_nothing_half_written(tmp_path):
    def fails(root):
        (root / "half").write_text("")
        raise SwathError("no")

    with pytest.raises(SwathError):
        run_steps([Step("a", 1, writes("whole")), Step("b", 1, fails)], tmp_path / "out")
    assert list(tmp_path.iterdir()) == []


def test_a_folder_with_other_files_is_not_built_into(tmp_path):
    (tmp_path / "report.txt").write_text("mine")
    with pytest.raises(SwathError, match="not a Swath build"):
        run_steps([Step("a", 1, writes("report.txt"))], tmp_path)
    assert (tmp_path / "report.txt").read_text() == "mine"
