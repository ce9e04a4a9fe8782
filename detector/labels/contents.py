"""Reading the images' labels, and numbering their classes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..dataset import Sample, Split
from ..errors import DetectorError
from ..images import Size
from ..scenes.raster import open_raster
from .cleaning import clean
from .layout import Entry, Layout
from .records import Label, LabelError, Place, Problem, class_name
from .splits import ALL, UNSPLIT, split_name


@dataclass(frozen=True)
class LabelledImage:
    image: Path
    size: Size
    splits: frozenset[str]
    labels: Sequence[Label]
    format: str  # empty where nothing tells
    has_label_file: bool


@dataclass(frozen=True)
class Contents:
    images: Sequence[LabelledImage]
    classes: tuple[str, ...]  # those with a box: in the data set's own order, or else sorted
    problems: Sequence[Problem]

    @property
    def failure(self) -> str:
        """The first problem that can't be settled without a guess."""
        blocking = [str(problem) for problem in self.problems if problem.blocking]
        more = f" ({len(blocking) - 1:,} more; `swath data` lists them)" if len(blocking) > 1 else ""
        return blocking[0] + more if blocking else ""

    def numbered(self, classes: Sequence[str], split: str = ALL) -> Split:
        """Objects of other classes are left out."""
        numbers = {class_name(name, Place(Path())): number for number, name in enumerate(classes)}
        images = (image for image in self.images if split == ALL or split in image.splits)
        return Split(tuple(classes), tuple(_sample(image, numbers) for image in images))

    def unknown_to(self, classes: Sequence[str]) -> list[str]:
        known = {class_name(name, Place(Path())) for name in classes}
        return [name for name in self.classes if name not in known]


def split_names(layout: Layout) -> list[str]:
    """Empty for a data set that isn't split."""
    names = {split for entry in layout.entries.values() for split in entry.splits}
    return sorted(names, key=("train", "valid", "test").index)


def read_contents(
    layout: Layout, splits: Sequence[str] = (ALL,), renames: Mapping[str, str] | None = None
) -> Contents:
    """Lists problems rather than raising them, so that one run shows them all."""
    wanted, present = set(map(split_name, splits)), split_names(layout)
    if absent := wanted - {ALL, *present}:
        raise DetectorError(f"{layout.data} has no {min(absent)} split; it has {', '.join([*present, ALL])}")
    if not layout.faults and not any(entry.sources for entry in layout.entries.values()):
        raise DetectorError(
            f"{layout.data} holds no labels that Swath reads: Pascal VOC, YOLO, COCO, DOTA, NWPU or UCAS-AOD"
        )
    place = Place(layout.data, entry="--rename")
    renames = {class_name(old, place): class_name(new, place) for old, new in (renames or {}).items()}
    problems = [
        problem for problem, spoilt in layout.faults if ALL in wanted or not spoilt or spoilt & wanted
    ]
    entries = [entry for entry in layout.entries.values() if ALL in wanted or entry.splits & wanted]
    images = []
    for entry in tqdm(entries, desc="reading labels", leave=False, delay=3, disable=None):
        try:
            images.append(_read_entry(entry, UNSPLIT if present else ALL, renames, problems))
        except LabelError as error:
            problems.append(error.problem)
        except DetectorError as error:
            problems.append(Problem.bad_image(entry.image, error))
    used = {label.name for image in images for label in image.labels}
    classes = dict.fromkeys([*(renames.get(name, name) for name in layout.declared), *sorted(used)])
    return Contents(images, tuple(name for name in classes if name in used), problems)


def read_usable(layout: Layout, splits: Sequence[str], renames: Mapping[str, str] | None = None) -> Contents:
    """For training and scoring: refuses what is ambiguous, and a split without objects."""
    contents = read_contents(layout, splits, renames)
    if contents.failure:
        raise DetectorError(contents.failure)
    for split in map(split_name, splits):
        if not any(image.labels for image in contents.images if split == ALL or split in image.splits):
            where = layout.data if split == ALL else f"the {split} split of {layout.data}"
            raise DetectorError(f"{where} holds no objects")
    return contents


def _read_entry(
    entry: Entry, no_split: str, renames: Mapping[str, str], problems: list[Problem]
) -> LabelledImage:
    with open_raster(entry.image) as raster:
        size = Size(raster.width, raster.height)
    labels: list[Label] = []
    file_format = ""
    for index, (place, read) in enumerate(entry.sources):
        annotation = read()
        renamed = [label._replace(name=renames.get(label.name, label.name)) for label in annotation.labels]
        cleaned, found = clean(annotation._replace(labels=renamed), size, place)
        if index == 0:
            labels, file_format = cleaned, annotation.format
            problems += found
        elif _essence(cleaned) != _essence(labels):
            message = f"{entry.sources[0][0]} labels {entry.image} differently; choose one with --labels"
            raise LabelError(place, message, "ambiguous")
    splits = frozenset(entry.splits or [no_split])
    return LabelledImage(entry.image, size, splits, labels, file_format, bool(entry.sources))


def _essence(labels: Sequence[Label]) -> set[tuple[object, ...]]:
    return {(*map(round, label.box), label.name, label.difficult, label.crowd) for label in labels}


def _sample(image: LabelledImage, numbers: Mapping[str, int]) -> Sample:
    labels = [label for label in image.labels if label.name in numbers]
    return Sample(
        image.image,
        image.size,
        np.array([label.box for label in labels], dtype=np.float32).reshape(-1, 4),
        np.array([numbers[label.name] for label in labels], dtype=np.int64),
        np.array([label.difficult for label in labels], dtype=bool),
        np.array([label.crowd for label in labels], dtype=bool),
    )
