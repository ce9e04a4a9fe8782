"""Labelled images, whatever form they came in."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .errors import DetectorError
from .images import Area, Pixels, Samples, Size
from .scenes.scene import Reading, open_scene


@dataclass(frozen=True)
class Sample:
    image: Path
    size: Size
    boxes: NDArray[np.float32]  # (n, 4): upright, inside the image
    classes: NDArray[np.int64]
    difficult: NDArray[np.bool_]  # these count neither for nor against a detector
    crowd: NDArray[np.bool_]  # one box around many objects; nor do these count, or teach
    reading: Reading = field(default_factory=Reading)
    preprocess: Callable[[Samples], Pixels] | None = None  # the fabric's; 8-bit RGB needs none

    def pixels(self, area: Area) -> Pixels:
        """Part of the image as the network sees it."""
        with open_scene(self.image, self.reading) as scene:
            samples = scene.read(area).samples
        if self.preprocess:
            return self.preprocess(samples)
        if samples.dtype != np.uint8 or samples.shape[2] != 3:
            raise DetectorError(f"{self.image} is not 8-bit RGB, and was given no preprocessing")
        return samples.astype(np.uint8, copy=False)


@dataclass(frozen=True)
class Split:
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]


def hold_out(
    split: Split, share: float, seed: int, twins: Sequence[Sequence[Path]] = ()
) -> tuple[Split, Split]:
    """Sets a share of the source images aside. Roboflow's copies of one (`name.rf.*`) stay together, and so
    does each group of `twins`."""
    same_as: dict[str, str] = {}

    def source(image: Path) -> str:
        name = image.stem.split(".rf.")[0]
        while name in same_as:
            name = same_as[name]
        return name

    for group in twins:
        first, *others = sorted(set(map(source, group)))
        same_as |= dict.fromkeys(others, first)

    sources = sorted({source(sample.image) for sample in split.samples})
    count = round(share * len(sources))
    if not 0 < count < len(sources):
        raise DetectorError(f"holding out {share:g} of {len(sources)} source images leaves one side empty")
    held = set(random.Random(seed).sample(sources, count))
    kept = tuple(sample for sample in split.samples if source(sample.image) not in held)
    aside = tuple(sample for sample in split.samples if source(sample.image) in held)
    return Split(split.classes, kept), Split(split.classes, aside)
