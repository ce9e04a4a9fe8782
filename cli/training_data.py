"""The images that `swath train` learns from and is scored on."""

import hashlib
import statistics
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from ..detector.dataset import Split, hold_out
from ..detector.labels.contents import LabelledImage, read_usable, split_names
from ..detector.labels.layout import Layout
from ..detector.labels.leaks import find_leaks, find_twins
from ..detector.labels.marks import overlap, split_marks, unseen_test
from ..detector.labels.splits import ALL, split_name
from ..detector.scenes.georeference import read_georeference
from ..graph.errors import SwathError
from .imagery import prepare_for_training
from .training_settings import Settings

RESOLUTION_SAMPLES = 100


class TrainingData(NamedTuple):
    train: Split
    scoring: Split | None
    resolution: float | None  # metres a pixel, where the images are georeferenced
    marks: set[str]  # of the splits that it learns from
    score_on: str | None  # as the option, or test where the first weights know valid

    @property
    def digest(self) -> str:
        """Of the images' names and labels, so that a data set may move but not change."""
        digest = hashlib.sha256(repr(self.train.classes).encode())
        for sample in self.train.samples:
            digest.update(
                repr(sample.image.name).encode() + sample.boxes.tobytes() + sample.classes.tobytes()
            )
        return digest.hexdigest()


def read_training_data(
    settings: Settings, classes: Sequence[str] | None, learned: Sequence[str] = ()
) -> TrainingData:
    """`classes` and `learned`, the marks of splits, are those of the weights to go on from, if any."""
    layout = Layout(settings.data, settings.labels)
    learning, scoring = _choose_splits(settings, split_names(layout))
    contents = read_usable(layout, [*learning, *scoring], dict(settings.rename))

    def images(splits: Sequence[str]) -> list[LabelledImage]:
        return [image for image in contents.images if ALL in splits or image.splits & set(splits)]

    marks = split_marks(images(learning), settings.holdout)
    if settings.holdout and overlap(marks, set(learned) - marks):
        print(
            "warning: the weights learned from the images held out, so the scores flatter them",
            file=sys.stderr,
        )
    if overlap(split_marks(images(scoring)), learned):
        if not settings.score_on and unseen_test(layout, dict(settings.rename), [*learned, *marks]):
            print("The weights have learned from valid, so this run is scored on test", file=sys.stderr)
            return read_training_data(settings.model_copy(update={"score_on": "test"}), classes, learned)
        print(f"warning: the weights learned from {scoring[0]}, so the scores flatter them", file=sys.stderr)
    if classes and (unknown := contents.unknown_to(classes)):
        place = next(label.place for i in contents.images for label in i.labels if label.name == unknown[0])
        raise SwathError(
            f"{place}: class {unknown[0]!r} is not one of the weights' {', '.join(classes[:20])}; "
            "see --rename and --new-head"
        )
    kinds = Counter(problem.kind for problem in [*contents.problems, *find_leaks(contents.images)])
    counts = ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())
    for note in [*layout.notes, *([f"Problems, which `swath data` lists: {counts}"] if kinds else [])]:
        print(note, file=sys.stderr)

    def prepared(splits: Sequence[str]) -> Split:
        split = replace(contents, images=images(splits)).numbered(classes or contents.classes)
        return replace(split, samples=prepare_for_training(split.samples, settings.reading))

    train, scored = prepared(learning), prepared(scoring) if scoring else None
    if settings.holdout:
        train, scored = hold_out(train, settings.holdout, seed=0, twins=find_twins(images(learning)))
    return TrainingData(train, scored, _resolution(train), marks, settings.score_on)


def _choose_splits(settings: Settings, present: Sequence[str]) -> tuple[list[str], list[str]]:
    """The splits to learn from, and the one to score on, if any."""
    learning = list(map(split_name, settings.train_on or ["train" if present else ALL]))
    if settings.score_on:
        scoring = split_name(settings.score_on)
        if scoring in learning or ALL in (scoring, *learning):
            raise SwathError(
                f"a run can't score on {scoring} and train on {', '.join(learning)}: they overlap"
            )
        return learning, [scoring]
    unseen = "valid" in present and not {"valid", ALL} & set(learning)
    return learning, ["valid"] if unseen and not settings.holdout else []


def _resolution(split: Split) -> float | None:
    some = split.samples[:: -(-len(split.samples) // RESOLUTION_SAMPLES)]
    sides = [
        side for sample in some if (found := read_georeference(sample.image)) for side in found.resolution()
    ]
    return float(f"{statistics.median(sides):.3g}") if sides else None
