"""Labelled images: DOTA-style text files in `<split>/labelTxt`, beside `<split>/images`."""

import math
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .errors import DetectorError
from .images import SUFFIXES

MAX_LABEL_BYTES = 16_000_000

_SPLIT_FOLDERS = {"valid": ("valid", "val"), "val": ("val", "valid")}
_HEADERS = ("imagesource:", "gsd:")


@dataclass(frozen=True)
class Sample:
    image: Path
    boxes: NDArray[np.float32]  # (n, 4): upright hulls, which may reach past the image
    classes: NDArray[np.int64]
    difficult: NDArray[np.bool_]  # these count neither for nor against a detector


@dataclass(frozen=True)
class Split:
    classes: tuple[str, ...]
    samples: tuple[Sample, ...]


class _Label(NamedTuple):
    box: tuple[float, float, float, float]
    name: str
    difficult: bool
    place: str


def find_split(root: Path, split: str) -> Path | None:
    """`root` is the data set's folder, or its data.yaml."""
    if not root.exists():
        raise DetectorError(f"there is no data set at {root}")
    folder = root.parent if root.is_file() else root
    candidates = (folder / name for name in _SPLIT_FOLDERS.get(split, (split,)))
    return next((path for path in candidates if (path / "images").is_dir()), None)


def read_split(root: Path, split: str, classes: Sequence[str] | None = None) -> Split:
    """Numbers the labels by `classes`, ignoring case; without them, by the sorted names that it finds."""
    folder = find_split(root, split)
    if folder is None:
        raise DetectorError(f"{root} has no {split}/images; expected {split}/images and {split}/labelTxt")
    labels = {image: _read_labels(file) if file else [] for image, file in _pair_files(folder)}
    if not any(labels.values()):
        raise DetectorError(f"{folder / 'labelTxt'} holds no objects")
    if classes is None:
        classes = sorted({label.name.lower() for found in labels.values() for label in found})
    numbers = {name.lower(): number for number, name in enumerate(classes)}
    return Split(tuple(classes), tuple(_sample(image, found, numbers) for image, found in labels.items()))


def hold_out(split: Split, share: float, seed: int) -> tuple[Split, Split]:
    """Sets a share of the source images aside. Roboflow's copies of one (`name.rf.*`) stay together."""

    def source(sample: Sample) -> str:
        return sample.image.stem.split(".rf.")[0]

    sources = sorted({source(sample) for sample in split.samples})
    count = round(share * len(sources))
    if not 0 < count < len(sources):
        raise DetectorError(f"holding out {share:g} of {len(sources)} source images leaves one side empty")
    held = set(random.Random(seed).sample(sources, count))
    kept = tuple(sample for sample in split.samples if source(sample) not in held)
    aside = tuple(sample for sample in split.samples if source(sample) in held)
    return Split(split.classes, kept), Split(split.classes, aside)


def _pair_files(folder: Path) -> list[tuple[Path, Path | None]]:
    if not (folder / "labelTxt").is_dir():
        raise DetectorError(f"{folder} has no labelTxt folder; Swath reads DOTA-style labels")
    images = _files(folder / "images", SUFFIXES)
    labels = {path.stem: path for path in _files(folder / "labelTxt", (".txt",))}
    if orphans := labels.keys() - {image.stem for image in images}:
        raise DetectorError(f"{labels[min(orphans)]} has no image in {folder / 'images'}")
    return [(image, labels.get(image.stem)) for image in images]


def _files(folder: Path, suffixes: Sequence[str]) -> list[Path]:
    return sorted(p for p in folder.iterdir() if p.suffix.lower() in suffixes and not p.name.startswith("."))


def _read_labels(path: Path) -> list[_Label]:
    if path.stat().st_size > MAX_LABEL_BYTES:
        raise DetectorError(f"{path} is over the {MAX_LABEL_BYTES:,}-byte limit for a label file")
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise DetectorError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    return [
        _parse_label(line, f"{path}, line {number}")
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.strip().startswith(_HEADERS)
    ]


def _parse_label(line: str, place: str) -> _Label:
    fields = line.split()
    malformed = DetectorError(f"{place}: expected 'x1 y1 x2 y2 x3 y3 x4 y4 class [difficult]'")
    if len(fields) not in (9, 10) or (len(fields) == 10 and fields[9] not in ("0", "1", "2")):
        raise malformed
    try:
        corners = [float(field) for field in fields[:8]]
    except ValueError:
        raise malformed from None
    if not all(map(math.isfinite, corners)):
        raise malformed
    xs, ys = corners[::2], corners[1::2]
    return _Label((min(xs), min(ys), max(xs), max(ys)), fields[8], fields[9:] not in ([], ["0"]), place)


def _sample(image: Path, labels: list[_Label], numbers: dict[str, int]) -> Sample:
    for label in labels:
        if label.name.lower() not in numbers:
            raise DetectorError(f"{label.place}: class {label.name!r} is not one of {', '.join(numbers)}")
    return Sample(
        image,
        np.array([label.box for label in labels], dtype=np.float32).reshape(-1, 4),
        np.array([numbers[label.name.lower()] for label in labels], dtype=np.int64),
        np.array([label.difficult for label in labels], dtype=bool),
    )
