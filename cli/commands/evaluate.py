"""swath eval"""

import argparse
from dataclasses import asdict, astuple
from pathlib import Path
from typing import TYPE_CHECKING

from ..arguments import Commands, add_command
from ..result import Result, table

if TYPE_CHECKING:
    from ...detector.dataset import Split


def register(commands: Commands) -> None:
    parser = add_command(commands, "eval", run)
    parser.add_argument("data", metavar="DATA", type=Path, help="the data set's folder")
    parser.add_argument("--split", default="valid", help="default: %(default)s")
    parser.add_argument("--weights", type=Path, help="float or quantized weights, instead of the design's")


def run(options: argparse.Namespace) -> Result:
    """Score a detector on labelled images.

    Quantized layers run in the golden model, so the scores are the fabric's.
    """
    from ...detector.dataset import read_split
    from ...detector.weights import read_weights
    from ..design import load_design

    design = load_design(options.design)
    if not options.weights:
        design.load_model()
    weights = options.weights or design.weights
    data = read_split(options.data, options.split, read_weights(weights)[0].classes)
    return score_weights(weights, data, design.tile_size)


def score_weights(weights: Path, data: "Split", tile: tuple[int, int]) -> Result:
    from ...detector.devices import best_device
    from ...detector.metrics import evaluate
    from ...quant.golden import split_network
    from ...quant.stem import load_model

    model, info = load_model(weights)
    scored = evaluate(split_network(model.to(best_device()), len(info.quantized)), data, tile)
    per_class = {name: asdict(scores) for name, scores in scored.per_class.items()}
    rows = [(name, *astuple(scores)) for name, scores in [("all", scored.overall), *scored.per_class.items()]]
    header = ("class", "precision", "recall", "F1", "mAP50", "mAP70", "mAP90", "mAP50-95")
    widths = " ".join(map(str, info.quantized)) or "float"
    return Result(
        {"images": scored.images, **asdict(scored.overall), "per_class": per_class},
        f"{info.model} ({widths}), measured on {scored.images} images\n{table(header, rows)}",
    )
