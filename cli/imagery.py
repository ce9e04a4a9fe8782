"""Where users' imagery meets the fabric's preprocessing, which the detector's folder may not import."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from tqdm import tqdm

from ..detector.dataset import Sample
from ..detector.images import PAD_VALUE, Area, Pixels
from ..detector.scenes.scene import Reading, Scene, open_scene
from ..detector.scenes.stretch import Exposure
from ..graph.preprocess import TONE_INDEX_BITS, Preprocessing
from .arguments import SHIPPED
from .design import Design, load_design


def preprocessing_for(scene: Scene) -> Preprocessing:
    return preprocessing_of(scene.exposure)


def preprocessing_of(exposure: Exposure) -> Preprocessing:
    linear = Preprocessing.stretch(exposure.lows, exposure.highs, exposure.bands)
    return replace(linear, tone=None if exposure.gamma == 1 else _tone(exposure.gamma), pad=PAD_VALUE)


def _tone(gamma: float) -> tuple[int, ...]:
    white = 255 << TONE_INDEX_BITS - 8
    return tuple(round(255 * min(index / white, 1) ** (1 / gamma)) for index in range(1 << TONE_INDEX_BITS))


def trained_resolution(
    design: Design, name: str, weights: Path | None, recorded: float | None
) -> float | None:
    """`recorded` is what the weights say. A shipped design's resolution says nothing of other weights."""
    if weights and weights.resolve() == design.weights.resolve():
        return design.metres_per_pixel
    if weights and weights.parent == SHIPPED:
        return load_design(weights.stem).metres_per_pixel
    return recorded or (design.metres_per_pixel if Path(name).is_file() else None)


def first_tile(path: Path, tile: tuple[int, int]) -> Pixels:
    """The top left tile, as the network sees it."""
    with open_scene(path) as scene:
        corner = Area(0, 0, min(tile[1], scene.size.width), min(tile[0], scene.size.height))
        return preprocessing_for(scene).tile(scene.read(corner).samples, *tile)


def prepare_for_training(samples: Sequence[Sample], reading: Reading) -> tuple[Sample, ...]:
    """Reads every image through, so that damage shows before training, and settles each one's stretch."""
    prepared = []
    for sample in tqdm(samples, desc="checking images", leave=False, delay=3, disable=None):
        with open_scene(sample.image, reading) as scene:
            types = {window.samples.dtype.name for window in scene.scan()}
            is_plain = types == {"uint8"} and scene.exposure == Exposure()
            preprocess = None if is_plain else preprocessing_for(scene).convert
            prepared.append(replace(sample, reading=scene.settled, preprocess=preprocess))
    return tuple(prepared)
