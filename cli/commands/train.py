"""swath train"""

import argparse
from pathlib import Path

from ..arguments import Commands, add_command, count, fraction, positive, seed
from ..input_options import add_data_options, add_reading_options
from ..result import Result


def register(commands: Commands) -> None:
    parser = add_command(commands, "train", run)
    add_data_options(parser)
    parser.add_argument("--model", help="instead of the design's")
    parser.add_argument("--out", type=Path, help="a new folder (default: runs/1, runs/2 ...)")
    parser.add_argument("--stage", choices=("both", "float", "qat"), default="both", help="default: both")
    parser.add_argument(
        "--weights", type=Path, help="weights to go on from (default: none; with --stage qat, the design's)"
    )
    budget = parser.add_mutually_exclusive_group()
    budget.add_argument("--minutes", type=positive, default=30, help="time to train (default: %(default)s)")
    budget.add_argument("--steps", type=count, help="steps to train, for a run that can be repeated")
    parser.add_argument("--batch", type=count, help="crops a step (default: 16 on a CPU, 32 on a GPU)")
    parser.add_argument("--crop", type=count, help="their side (default: 224 on a CPU, the tile's on a GPU)")
    parser.add_argument("--learning-rate", type=positive, default=3e-3, help="its peak; QAT takes a tenth")
    parser.add_argument(
        "--holdout", type=fraction, help="score on this share of train, set aside, for tuning"
    )
    parser.add_argument("--seed", type=seed, default=0, help="default: %(default)s")
    parser.add_argument("--resolution", type=positive, help="the images' metres a pixel, for the design")
    add_reading_options(parser)


def run(options: argparse.Namespace) -> Result:
    """Train a float detector, then quantize the design's fabric layers and train on (QAT).

    Writes float.safetensors, quantized.safetensors and a design.toml that is ready to build.
    """
    from ..training import TrainingRun

    return TrainingRun(options).run()
