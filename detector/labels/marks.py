"""Marks, by which weights remember the splits that they learned from, wherever those have moved."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from ..errors import DetectorError
from .contents import LabelledImage, read_usable, split_names
from .layout import Layout


def split_marks(images: Sequence[LabelledImage], holdout: float | None = None) -> set[str]:
    """A digest of each split's file names and sizes, then any share of it that was held out."""
    files = defaultdict(list)
    for image in images:
        for split in image.splits:
            files[split].append((image.image.name, image.image.stat().st_size))
    digests = (hashlib.sha256(repr(sorted(each)).encode()).hexdigest()[:16] for each in files.values())
    return {f"{digest}/{holdout or 0}" for digest in digests}


def overlap(marks: Collection[str], others: Collection[str]) -> bool:
    """Whether they share a split, whatever was held out of it."""
    return not {mark.split("/")[0] for mark in marks}.isdisjoint(mark.split("/")[0] for mark in others)


def has_unseen_test(layout: Layout, renames: Mapping[str, str], learned: Collection[str]) -> bool:
    """Many data sets keep their test labels back."""
    if "test" not in split_names(layout):
        return False
    try:
        return not overlap(split_marks(read_usable(layout, ["test"], renames).images), learned)
    except DetectorError:
        return False
