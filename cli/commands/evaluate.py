"""swath eval"""

import argparse
from dataclasses import replace
from pathlib import Path

from ...graph.errors import SwathError
from ..arguments import Commands, add_command
from ..input_options import (
    add_data_options,
    add_reading_options,
    add_scaling_options,
    reading_from,
    scaling_from,
)
from ..result import Result


def register(commands: Commands) -> None:
    parser = add_command(commands, "eval", run)
    add_data_options(parser)
    parser.add_argument(
        "--split", help="train, valid, test or all (default: valid, or all if it isn't split)"
    )
    parser.add_argument("--weights", type=Path, help="float or quantized weights, instead of the design's")
    add_scaling_options(parser)
    add_reading_options(parser)


def run(options: argparse.Namespace) -> Result:
    """Score a detector on labelled images.

    Quantized layers run in the golden model, so the scores are the fabric's.
    """
    from ...detector.labels.contents import read_usable, split_names
    from ...detector.labels.layout import Layout
    from ...detector.labels.splits import ALL, split_name
    from ...detector.weights import read_weights
    from ..design import load_design
    from ..imagery import trained_resolution
    from ..scoring import score_weights

    design = load_design(options.design)
    if not options.weights:
        design.load_model()
    weights = options.weights or design.weights
    classes = read_weights(weights)[0].classes

    layout = Layout(options.data, options.labels)
    split = split_name(options.split or ("valid" if split_names(layout) else ALL))
    contents = read_usable(layout, [split], dict(options.rename))
    unscored = contents.unknown_to(classes)
    if len(unscored) == len(contents.classes):
        raise SwathError(
            f"{options.data} has {', '.join(unscored[:20])}, and the weights know {', '.join(classes[:20])}; "
            "match them with --rename OLD=NEW"
        )
    data, reading = contents.numbered(classes), reading_from(options)
    data = replace(data, samples=tuple(replace(sample, reading=reading) for sample in data.samples))
    scaling = scaling_from(options, trained_resolution(design, options.design, weights))
    result = score_weights(weights, data, design.tile_size, scaling)

    lines = [result.text, f"Split: {split}.", *layout.notes]
    if unscored:
        lines.append(f"Not scored, since the weights don't know them: {', '.join(unscored)}.")
    return Result(result.data | {"split": split, "unscored_classes": unscored}, "\n".join(lines))
