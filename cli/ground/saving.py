"""A task's results as files. Each name has the task's id, so no run overwrites another's."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...detector.draw import draw_detections
from ...detector.errors import DetectorError
from ...detector.files import PREVIEW_SUFFIX
from ...detector.predict import assemble
from ...detector.scenes.georeference import read_georeference
from ...detector.scenes.tiling import tiles_in_order
from ...host.ground.store import Outcome, StoredTask
from ...host.link.services import task_name
from ...host.link.wire import Boxes, unpack_boxes
from ...host.scc.worker import from_records
from ..detection import Findings, Plan, describe_findings
from ..exports import FORMAT_VERSION, records, write_csv, write_json
from ..geojson import feature_collection
from ..imagery import preprocessing_for
from ..outputs import short_stem, staged_folder
from .scene_plan import ScenePlan


@dataclass(frozen=True)
class Saved:
    task: dict[str, Any]  # for JSON
    detections: list[dict[str, Any]]
    summary: str
    failure: str


def save_scene(task: StoredTask, plan: ScenePlan, outcomes: Iterable[Outcome]) -> Saved:
    """With failed tiles too: what the others found is kept, and the failed ones are listed."""
    places, parts, errors = tiles_in_order(plan.size, plan.tile), {}, {}
    for outcome in outcomes:
        boxes = unpack_boxes(outcome.boxes)
        if outcome.cause:
            errors[outcome.tile] = outcome.text
        elif outcome.tile < len(places) and _make_sense(boxes, len(plan.classes)):
            parts[outcome.tile] = from_records(boxes)
        else:
            errors[outcome.tile] = "its boxes are not this design's"
    found = assemble([(places[number], part) for number, part in parts.items()], plan.size, plan.original)
    across, down = (whole / scaled for whole, scaled in zip(plan.original, plan.size, strict=True))
    failed = [
        {
            "box": [
                round(side * factor) for side, factor in zip(place.area, (across, down) * 2, strict=True)
            ],
            "error": errors.get(number, task.text),
        }
        for number, place in enumerate(places)
        if number not in parts
    ]
    failure = (
        f"{plan.name}: {len(failed):,} of {len(places):,} tiles failed: {failed[0]['error']}"
        if failed
        else ""
    )

    stem = f"{short_stem(plan.path)}-{task_name(task.id)}"
    with staged_folder(plan.out) as out:
        assert out
        try:
            with plan.open() as scene:
                georeference = read_georeference(plan.path)
                resolution = georeference.resolution() if georeference else None
                findings = describe_findings(scene, Plan(georeference, resolution, plan.scale), found)
                picture = draw_detections(scene, preprocessing_for(scene).convert, found, plan.classes)
            picture.save(out.new_name(stem + PREVIEW_SUFFIX), quality=90)
        except DetectorError as error:
            # The boxes are worth keeping without their picture.
            findings = Findings(
                Path(plan.name), found, None, {"image": plan.name}, f"{plan.name}: {len(found):,} found"
            )
            failure = str(error)
        detections = list(records(findings, plan.classes))
        summary = _describe(task, len(parts), len(failed)) | {
            "found": len(found),
            "file": str(plan.out / f"{stem}.json"),
        }
        document = {"version": FORMAT_VERSION, "task": summary, "scene": findings.record}
        write_json(
            out.new_name(f"{stem}.json"), document | {"detections": detections, "failed_tiles": failed}
        )
        write_csv(out.new_name(f"{stem}.csv"), [findings], plan.classes)
        if findings.outlines is not None:
            write_json(out.new_name(f"{stem}.geojson"), feature_collection([findings], plan.classes))
    return Saved(summary, detections, findings.summary, failure)


def save_stream(task: StoredTask, classes: Sequence[str], folder: Path, outcomes: Iterable[Outcome]) -> Saved:
    """A line of JSON for each frame. Only boxes come down from the camera, so there are no pictures."""
    name = f"{task.name}-{task_name(task.id)}.jsonl"
    with staged_folder(folder) as out:
        assert out
        with out.new_name(name).open("w", encoding="utf-8") as file:
            for outcome in outcomes:
                detections = [
                    {
                        "class": classes[number] if number < len(classes) else int(number),
                        "score": round(float(score), 6),
                        "box": [round(side, 3) for side in box.tolist()],
                    }
                    for box, score, number in unpack_boxes(outcome.boxes)
                ]
                ending = {"error": outcome.text} if outcome.cause else {"detections": detections}
                print(
                    json.dumps(
                        {"version": FORMAT_VERSION, "frame": outcome.tile, "time": outcome.time} | ending
                    ),
                    file=file,
                )
    failed = task.failed if task.cause is None else task.tiles - task.done
    summary = _describe(task, task.done, failed) | {"found": task.boxes, "file": str(folder / name)}
    text = (
        f"{task.name} {task_name(task.id)}: {task.boxes:,} found in {task.done:,} frames, in {folder / name}"
    )
    return Saved(summary, [], text, f"{task.name}: {task.text}" if task.cause else "")


def _make_sense(boxes: Boxes, classes: int) -> bool:
    """Such as from an SCC whose bundle has other classes. They must not stop the scene from being saved."""
    corners = boxes["box"]
    return bool(
        np.isfinite(corners).all()
        and (corners[:, 2:] >= corners[:, :2]).all()
        and (boxes["class"] < classes).all()
    )


def _describe(task: StoredTask, done: int, failed: int) -> dict[str, Any]:
    identity = {"id": task_name(task.id), "name": task.name, "design_id": task.design}
    return identity | {
        "state": "done" if task.tiles and done == task.tiles else task.state,
        "tiles_done": done,
        "tiles_failed": failed,
    }
