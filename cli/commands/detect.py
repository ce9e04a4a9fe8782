"""swath detect"""

import argparse
import json
import tempfile
from pathlib import Path
from typing import Any

from ..arguments import Commands, add_command, fraction, positive
from ..result import Result, table

DEFAULT_CONFIDENCE = 0.25


def register(commands: Commands) -> None:
    parser = add_command(commands, "detect", run)
    parser.add_argument("images", metavar="IMAGE", nargs="+", type=Path, help="8-bit JPEG, PNG, TIFF or BMP")
    parser.add_argument(
        "--fabric", choices=("golden", "hls", "rtl"), default="golden", help="what runs the fabric's layers"
    )
    parser.add_argument("--conf", type=fraction, default=DEFAULT_CONFIDENCE, help="the lowest score to keep")
    parser.add_argument("--scale", type=positive, default=1.0, help="resize the image by this first")
    parser.add_argument("--out", type=Path, help="a folder for detections.json and pictures with boxes")


def run(options: argparse.Namespace) -> Result:
    """Find objects in images, with the first layers on the golden model or a simulated core.

    An image larger than the design's tile is cut into overlapping tiles.
    """
    from tqdm import tqdm

    from ...detector.draw import draw_detections
    from ...detector.images import read_image
    from ...detector.predict import detect
    from ..compiled import CompiledDesign
    from ..outputs import staged_folder

    # A bad file should show before a simulator is built, not after.
    for path in options.images:
        read_image(path)
    compiled = CompiledDesign(options.design)
    classes, records = compiled.design.classes, list[dict[str, Any]]()
    data = {"detections": records, "fabric": options.fabric}

    with tempfile.TemporaryDirectory(prefix="swath-") as scratch, staged_folder(options.out) as out:
        core = None
        if options.fabric != "golden":
            compiled.write(options.fabric, Path(scratch))
            core = compiled.simulator(options.fabric, Path(scratch))
        network = compiled.network(core)
        for path in tqdm(options.images, unit="image", leave=False, delay=3, disable=None):
            image = read_image(path)
            found = detect(
                image, network, compiled.design.tile_size, confidence=options.conf, scale=options.scale
            )
            records += [
                {"image": str(path), "class": classes[number], "score": float(score), "box": box.tolist()}
                for box, score, number in zip(found.boxes, found.scores, found.classes, strict=True)
            ]
            if out:
                draw_detections(image, found, classes).save(
                    out.new_name(f"{path.stem}.boxes.jpg"), quality=90
                )
        if out:
            out.new_name("detections.json").write_text(json.dumps(data, indent=1), encoding="utf-8")

    rows = [(r["image"], r["class"], r["score"], *(round(side) for side in r["box"])) for r in records]
    listing = table(("image", "class", "score", "x1", "y1", "x2", "y2"), rows) + "\n" if rows else ""
    wrote = f" Wrote {options.out}" if options.out else ""
    return Result(data, f"{listing}{len(rows)} found, with the fabric's layers on {options.fabric}.{wrote}")
