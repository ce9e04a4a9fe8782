import re
from pathlib import Path

import pytest
from rasterio import Affine

from swath.cli.design import load_design
from swath.detector.weights import read_weights
from tests.scenes import deepen, write_dataset

BRIEFLY = ("--crop", 64, "--batch", 2, "--json")


@pytest.fixture
def data(tmp_path):
    return write_dataset(tmp_path / "data")


def test_a_run_is_repeatable_and_its_design_builds(swath, small_design, tmp_path):
    data = write_dataset(tmp_path / "jets", name="jet")
    arguments = ("train", data, "--design", small_design, "--model", "yolov8n", "--steps", 5, *BRIEFLY)
    first, second = (swath(*arguments).json for _ in range(2))
    assert (first["weights"], first["images"]) == ("runs/1/quantized.safetensors", 2)
    (info, state), (_, again) = (read_weights(Path(run["weights"])) for run in (first, second))
    assert all(state[name].equal(again[name]) for name in state)
    assert [line.partition(" steps")[0] for line in info.history] == ["float: 4", "quantized: 1"]
    assert swath("build", "--design", "runs/1/design.toml").status == 0


def test_shipped_weights_can_be_requantized_at_other_widths(swath, design, data):
    mine = design(("weight_bits = 4, output_bits = 4", "weight_bits = 6, output_bits = 8"))
    result = swath("train", data, "--design", mine, "--stage", "qat", "--steps", 1, *BRIEFLY).json
    assert [str(bits) for bits in read_weights(Path(result["weights"]))[0].quantized] == ["W8A4", "W6A8"]
    assert result["map50"] > 0.5


def test_deep_georeferenced_imagery_trains_and_sets_the_designs_resolution(swath, tmp_path):
    place = {"crs": "EPSG:32631", "transform": Affine(0.3, 0, 500_000, 0, -0.3, 0)}
    plain = write_dataset(tmp_path / "plain", ["train"])
    for data, resolution in ((deepen(plain, tmp_path / "deep", 8, **place), 0.3), (plain, None)):
        result = swath("train", data, "--model", "yolov8n", "--steps", 2, *BRIEFLY).json
        assert (
            load_design(str(Path(result["weights"]).with_name("design.toml"))).metres_per_pixel == resolution
        )


def test_an_earlier_run_is_never_overwritten(swath, data):
    assert "is not empty" in swath("train", data, "--out", data).error


def test_a_broken_image_stops_a_run_before_it_starts(swath, data):
    (data / "valid/images/field1.png").write_text("")
    assert "field1.png is not" in swath("train", data).error
    assert not Path("runs").exists()


def test_a_diverging_run_says_so(swath, data):
    assert "diverged" in swath("train", data, "--steps", 50, "--learning-rate", 1e30, *BRIEFLY).error


def test_hard_negatives_are_the_first_weights_false_alarms(swath, data):
    assert "name them with --weights" in swath("train", data, "--hard-negatives", 1).error
    # The first image's aircraft lose their labels, so finding them is now a false alarm.
    labels = min((data / "train/labelTxt").iterdir())
    aircraft = len(labels.read_text().splitlines())
    labels.write_text("")
    start = ("--weights", load_design("aircraft-stem").weights, "--stage", "float", "--steps", 1)
    outcome = swath("train", data, *start, "--hard-negatives", 1, *BRIEFLY)
    assert int(re.search(r"Found (\d+) false alarms in 1 ", outcome.err)[1]) >= aircraft > 0
