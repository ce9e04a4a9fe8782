"""A weights file's scores on labelled images, each read as `swath detect` would read it."""

from dataclasses import asdict, astuple
from pathlib import Path

from tqdm import tqdm

from ..detector.dataset import Split
from ..detector.devices import best_device
from ..detector.metrics import SCORING_CONFIDENCE, score
from ..detector.predict import Network
from ..detector.scenes.scaling import Scaling
from ..detector.scenes.scene import open_scene
from ..graph.preprocess import Preprocessing
from ..quant.golden import split_network
from ..quant.stem import load_model
from .detection import search_scene
from .result import Result, table


def score_weights(weights: Path, data: Split, tile: tuple[int, int], scaling: Scaling) -> Result:
    model, info = load_model(weights)
    network = split_network(model.to(best_device()), len(info.quantized))

    def network_for(preprocessing: Preprocessing) -> Network:
        return lambda raw: network(preprocessing.tile(raw, *tile))

    scenes = []
    for sample in tqdm(data.samples, unit="image", leave=False, delay=3, disable=None):
        with open_scene(sample.image, sample.reading) as scene:
            scenes.append(search_scene(scene, network_for, tile, scaling, SCORING_CONFIDENCE))
    scored = score(data, [scene.found for scene in scenes])

    per_class = {name: asdict(scores) for name, scores in scored.per_class.items()}
    rows = [(name, *astuple(scores)) for name, scores in [("all", scored.overall), *scored.per_class.items()]]
    header = ("class", "precision", "recall", "F1", "mAP50", "mAP70", "mAP90", "mAP50-95")
    widths = " ".join(map(str, info.quantized)) or "float"
    resized = sum(scene.record["scale"] != [1, 1] for scene in scenes)
    images = f"{scored.images} images" + (f", {resized} of them resized" if resized else "")
    return Result(
        {"images": scored.images, **asdict(scored.overall), "per_class": per_class},
        f"{info.model} ({widths}), measured on {images}\n{table(header, rows)}",
    )
