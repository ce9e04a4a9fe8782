"""Expected places come from the projections' definitions, not from the library under test."""

import math
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from rasterio import Affine
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC

from swath.detector.errors import DetectorError
from swath.detector.scenes.georeference import read_georeference
from swath.detector.scenes.scaling import Scaling
from tests.scenes import write_scene

pytestmark = pytest.mark.filterwarnings("ignore::rasterio.errors.NotGeoreferencedWarning")

BLANK = np.zeros((100, 100), np.uint8)
RADIUS = 6_378_137
MERCATOR_60_NORTH = RADIUS * math.log(math.tan(math.radians(75)))
CORNERS = [GroundControlPoint(r, c, 8 + c * 1e-5, 60 - r * 1e-5) for r in (0, 100) for c in (0, 100)]


def polynomial(term, weight=1):
    return [weight * (index == term) for index in range(20)]


# The polynomials count from the first pixel's centre.
RPCS = RPC(
    **{"height_off": 500, "height_scale": 100, "lat_off": 60, "lat_scale": 1e-3},
    **{"long_off": 8, "long_scale": 1e-3, "line_off": -0.5, "line_scale": 100, "samp_off": -0.5},
    samp_scale=100,
    line_num_coeff=polynomial(2, -1),
    samp_num_coeff=np.add(polynomial(1), polynomial(3)).tolist(),
    line_den_coeff=polynomial(0),
    samp_den_coeff=polynomial(0),
)


@pytest.mark.parametrize(
    ("profile", "place", "metres"),
    [
        ({"crs": "EPSG:32631", "transform": Affine(0.5, 0, 499_990, 0, -0.5, 20)}, (3, 0), (0.5, 0.5)),
        ({"crs": "EPSG:32731", "transform": Affine(0, 2, 499_920, 3, 0, 9_999_940)}, (3, 0), (3, 2)),
        (
            {"crs": "EPSG:3857", "transform": Affine(4, 0, -80, 0, -4, MERCATOR_60_NORTH + 160)},
            (0, 60),
            (2, 2),
        ),
        (
            {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, 8, 0, -1e-5, 60)},
            (8.0002, 59.9996),
            (0.558, 1.114),
        ),
        (
            {"crs": "EPSG:4326", "transform": Affine(1e-5, 0, 200, 0, -1e-5, 0)},
            (-159.9998, -4e-4),
            (1.113, 1.106),
        ),
        ({"crs": "EPSG:4326", "gcps": CORNERS}, (8.0002, 59.9996), (0.558, 1.114)),
        ({"rpcs": RPCS}, (8.0002, 59.9996), (0.558, 1.114)),
    ],
    ids=["utm", "turned", "mercator", "degrees", "0 to 360", "control points", "polynomials"],
)
def test_a_pixel_lands_in_its_place(tmp_path, profile, place, metres):
    found = read_georeference(write_scene(tmp_path / "a.tif", BLANK, **profile))
    np.testing.assert_allclose(found.locate(np.array([[20.0, 40]])), [place], rtol=0, atol=1e-7)
    assert found.resolution() == pytest.approx(metres, rel=0.005)


def test_a_world_file_needs_a_crs(tmp_path):
    Image.fromarray(BLANK).save(tmp_path / "a.png")
    (tmp_path / "a.pgw").write_text("2\n0\n0\n-2\n500001\n-1\n")
    assert read_georeference(tmp_path / "a.png") is None
    (tmp_path / "a.png.aux.xml").write_text("<PAMDataset><SRS>EPSG:32631</SRS></PAMDataset>")
    np.testing.assert_allclose(
        read_georeference(tmp_path / "a.png").locate(np.zeros((1, 2))), [[3, 0]], atol=1e-7
    )


def test_metres_called_degrees_are_refused(tmp_path):
    path = write_scene(tmp_path / "a.tif", BLANK, crs="EPSG:4326", transform=Affine(1, 0, 5e5, 0, -1, 4e6))
    with pytest.raises(DetectorError, match="no place on Earth"):
        read_georeference(path).resolution()


@pytest.mark.parametrize(
    ("scaling", "metres", "factors"),
    [
        (Scaling(trained_at=2), (0.5, 1), (0.25, 0.5)),
        (Scaling(trained_at=2), (2.2, 1.9), (1, 1)),
        (Scaling(trained_at=2), None, (1, 1)),
        (Scaling(), (0.5, 0.5), (1, 1)),
        (Scaling(trained_at=2, resolution=3), (0.5, 0.5), (1.5, 1.5)),
        (Scaling(trained_at=2, scale=0.7), (30, 30), (0.7, 0.7)),
    ],
)
def test_the_scale(scaling, metres, factors):
    assert scaling.choose(Path("a"), metres).factors == factors


def test_a_scene_far_too_coarse_is_not_enlarged_unasked():
    with pytest.raises(DetectorError, match="has 30 m a pixel and the detector knows 2 m; set --scale"):
        Scaling(trained_at=2).choose(Path("a"), (30, 30))
