"""The images that `swath train` learns from and is scored on."""

import argparse
import statistics
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..detector.dataset import Split, hold_out
from ..detector.labels.contents import read_usable, split_names
from ..detector.labels.layout import Layout
from ..detector.labels.leaks import find_leaks
from ..detector.labels.splits import ALL
from ..detector.scenes.georeference import read_georeference
from ..graph.errors import SwathError
from .imagery import prepare_for_training
from .input_options import reading_from

RESOLUTION_SAMPLES = 100


class TrainingData(NamedTuple):
    train: Split
    scoring: Split | None
    resolution: float | None  # metres a pixel, where the images are georeferenced


def read_training_data(options: argparse.Namespace, classes: Sequence[str] | None) -> TrainingData:
    """`classes` are those of the weights to go on from, if any."""
    layout = Layout(options.data, options.labels)
    present = split_names(layout)
    names = ["train" if present else ALL, *(["valid"] if "valid" in present and not options.holdout else [])]
    contents = read_usable(layout, names, dict(options.rename))
    if classes and (unknown := contents.unknown_to(classes)):
        place = next(label.place for i in contents.images for label in i.labels if label.name == unknown[0])
        raise SwathError(
            f"{place}: class {unknown[0]!r} is not one of the weights' {', '.join(classes)}; see --rename"
        )
    kinds = Counter(problem.kind for problem in [*contents.problems, *find_leaks(contents.images)])
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    for note in [*layout.notes, *([f"Problems, which `swath data` lists: {counts}"] if kinds else [])]:
        print(note, file=sys.stderr)

    train, *others = (
        replace(split, samples=prepare_for_training(split.samples, reading_from(options)))
        for split in (contents.numbered(classes or contents.classes, name) for name in names)
    )
    if options.holdout:
        train, *others = hold_out(train, options.holdout, seed=0)
    return TrainingData(train, next(iter(others), None), _resolution(train))


def _resolution(split: Split) -> float | None:
    some = split.samples[:: -(-len(split.samples) // RESOLUTION_SAMPLES)]
    sides = [
        side for sample in some if (found := read_georeference(sample.image)) for side in found.resolution()
    ]
    return float(f"{statistics.median(sides):.3g}") if sides else None
