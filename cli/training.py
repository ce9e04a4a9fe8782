"""The stages of `swath train`, in order: float training, calibration, QAT, scoring."""

import argparse
import math
import sys
from itertools import count
from pathlib import Path

import torch

from ..detector.augment import CropRequest, Crops, collate
from ..detector.devices import best_device
from ..detector.models import check_side, create_model
from ..detector.network import Detector
from ..detector.scenes.scaling import Scaling
from ..detector.train import Recipe, train
from ..detector.weights import WeightsInfo, save_weights
from ..graph.errors import SwathError
from ..quant.calibrate import calibrate
from ..quant.stem import load_model, quantize_layers, restore_float_layers
from .design import load_design
from .imagery import trained_resolution
from .result import Result
from .scoring import score_weights
from .training_data import read_training_data

QAT_SHARE = 0.2  # of the budget, when both stages run
QAT_RATE_SHARE = 0.1
CPU_CROP = 224
CALIBRATION_CROPS = 32


class TrainingRun:
    """Checks every input when it is made, so that a fault costs no training and leaves no folder."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.device = best_device()
        self.design = load_design(options.design)
        if options.crop:
            check_side(options.crop, "--crop")
        if options.crop and options.crop < 64:
            raise SwathError("--crop must be at least 64, for BatchNorm to have something to average")
        self.out: Path = options.out or next(p for n in count(1) if not (p := Path("runs", str(n))).exists())
        if self.out.exists() and any(self.out.iterdir()):
            raise SwathError(f"{self.out} is not empty; choose a new folder with --out")

        start = options.weights or (self.design.weights if options.stage == "qat" else None)
        torch.manual_seed(options.seed)
        if start:
            self.model, self.info = load_model(start)
            if options.model not in (None, self.info.model):
                raise SwathError(f"{start} holds a {self.info.model}, not a {options.model}")
        data = read_training_data(options, self.info.classes if start else None)
        self.data, self.scoring = data.train, data.scoring
        if not start:
            self.info = WeightsInfo(model=options.model or self.design.model, classes=self.data.classes)
            self.model = create_model(self.info.model, len(self.info.classes))
        resolution = (
            options.resolution or data.resolution or trained_resolution(self.design, options.design, start)
        )
        self.design = self.design.model_copy(update={"metres_per_pixel": resolution})

    def run(self) -> Result:
        self.out.mkdir(parents=True, exist_ok=True)
        stage = self.options.stage
        if stage != "qat":
            weights = self._train_float(1 - QAT_SHARE if stage == "both" else 1)
        if stage != "float":
            weights = self._train_quantized(QAT_SHARE if stage == "both" else 1)
        if self.scoring is None:
            return Result({"weights": str(weights)}, f"Wrote {weights}. There is no valid split to score.")
        scores = score_weights(weights, self.scoring, self.design.tile_size, Scaling(scale=1))
        return Result(scores.data | {"weights": str(weights)}, f"{scores.text}\nWrote {weights}")

    def _train_float(self, share: float) -> Path:
        restore_float_layers(self.model.layers)
        self.info = self.info.model_copy(update={"quantized": ()})
        return self._train("float", self._recipe(share, quantized=False))

    def _train_quantized(self, share: float) -> Path:
        recipe, bits = self._recipe(share, quantized=True), tuple(self.design.layers)
        if self.info.quantized != bits:
            restore_float_layers(self.model.layers)
            quantize_layers(self.model.layers, bits)
            crops = Crops(self.data.samples)
            requests = (CropRequest((recipe.seed, n), recipe.crop, False) for n in range(CALIBRATION_CROPS))
            pixels, _ = collate([crops[request] for request in requests])
            calibrate(self.model.to(self.device).layers, pixels.to(self.device))
            self.info = self.info.model_copy(update={"quantized": bits})
        weights = self._train("quantized", recipe)
        trained = {
            "model": self.info.model,
            "classes": list(self.info.classes),
            "weights": Path(weights.name),
        }
        self.design.model_copy(update=trained).save(self.out / "design.toml")
        return weights

    def _train(self, name: str, recipe: Recipe) -> Path:
        path, earlier = self.out / f"{name}.safetensors", self.info.history
        where = torch.cuda.get_device_name() if self.device.type == "cuda" else "the CPU"
        settings = (
            f"{recipe.batch} crops of {recipe.crop} px from {len(self.data.samples)} images, "
            f"learning rate {recipe.learning_rate:g}, seed {recipe.seed}, on {where}"
        )
        print(f"Training the {name} {self.info.model}: {settings}", file=sys.stderr)

        def checkpoint(model: Detector, steps: int) -> None:
            self.info = self.info.model_copy(
                update={"history": (*earlier, f"{name}: {steps} steps of {settings}")}
            )
            save_weights(path, model, self.info)

        train(self.model, self.data, recipe, self.device, checkpoint)
        return path

    def _recipe(self, share: float, *, quantized: bool) -> Recipe:
        options, on_gpu, tile = self.options, self.device.type == "cuda", max(self.design.tile_size)
        crop = options.crop or max(64, tile if on_gpu else min(tile, CPU_CROP))
        return Recipe(
            steps=max(1, round(options.steps * share)) if options.steps else math.inf,
            seconds=math.inf if options.steps else options.minutes * 60 * share,
            learning_rate=options.learning_rate * (QAT_RATE_SHARE if quantized else 1),
            batch=options.batch or (32 if on_gpu else 16),
            crop=crop,
            # An average of latent weights rounds to other integers than BatchNorm has seen.
            average_weights=not quantized,
            seed=options.seed + quantized,
        )
