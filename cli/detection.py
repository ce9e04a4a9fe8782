"""One scene through the detector, with a record of how it was read."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..detector.boxes import Detections
from ..detector.predict import Network, detect
from ..detector.scenes.georeference import Georeference, read_georeference
from ..detector.scenes.resample import scaled_size
from ..detector.scenes.scaling import Scale, Scaling
from ..detector.scenes.scene import Scene
from ..graph.preprocess import Preprocessing
from .imagery import preprocessing_for


@dataclass(frozen=True)
class Plan:
    """What a scene's header settles."""

    georeference: Georeference | None
    resolution: tuple[float, float] | None
    scale: Scale


@dataclass(frozen=True)
class Findings:
    path: Path
    found: Detections
    outlines: np.ndarray | None  # (n, 4, 2): each box's corners in longitude and latitude
    record: dict[str, Any]  # for JSON
    summary: str  # for a person


def plan_scene(scene: Scene, scaling: Scaling) -> Plan:
    georeference = read_georeference(scene.path)
    resolution = georeference.resolution() if georeference else None
    scale = scaling.choose(scene.path, resolution)
    scaled_size(scene, scale.factors)
    return Plan(georeference, resolution, scale)


def search_scene(
    scene: Scene,
    network_for: Callable[[Preprocessing], Network],
    tile: tuple[int, int],
    scaling: Scaling,
    confidence: float,
) -> Findings:
    plan = plan_scene(scene, scaling)
    network = network_for(preprocessing_for(scene))
    found = detect(scene, network, tile, confidence=confidence, scale=plan.scale.factors)
    return describe_findings(scene, plan, found)


def describe_findings(scene: Scene, plan: Plan, found: Detections) -> Findings:
    corners = found.boxes[:, [0, 1, 0, 3, 2, 3, 2, 1]].astype(np.float64).reshape(-1, 2)
    outlines = plan.georeference.locate(corners).reshape(-1, 4, 2) if plan.georeference else None
    record = {
        "image": str(scene.path),
        **scene.size._asdict(),
        "type": scene.dtype,
        "bands": list(scene.bands),
        "stretch": asdict(scene.levels),
        "metres_per_pixel": plan.resolution and list(plan.resolution),
        "scale": list(plan.scale.factors),
        "found": len(found),
    }
    return Findings(scene.path, found, outlines, record, _summary(scene, plan, len(found)))


def _summary(scene: Scene, plan: Plan, found: int) -> str:
    bands = f"band{'s' * (len(scene.bands) > 1)} {','.join(map(str, scene.bands))} of {scene.band_count}"
    if scene.bands_guessed:
        bands += " (the file names none red, green or blue; see --bands)"
    pairs = [f"{low:g},{high:g}" for low, high in zip(scene.levels.lows, scene.levels.highs, strict=True)]
    stretch = pairs[0] if len(set(pairs)) == 1 else ",".join(pairs)
    stretch = "no stretch" if (stretch, scene.dtype) == ("0,255", "uint8") else f"stretch {stretch}"
    if scene.levels.gamma != 1:
        stretch += f", gamma {scene.levels.gamma:g}"
    scale = "×".join(dict.fromkeys(f"{factor:.3g}" for factor in plan.scale.factors))
    return (
        f"{scene.path}: {found:,} found\n"
        f"  {scene.size.width:,}×{scene.size.height:,} {scene.dtype}, {bands}, {stretch}\n"
        f"  scale {scale}: {plan.scale.reason}"
    )
