"""COCO's JSON: one file for many images."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from .records import (
    MAX_INDEX_BYTES,
    Annotation,
    Label,
    LabelError,
    Place,
    class_name,
    hull,
    numbers,
    read_bytes,
    read_text,
    stated_size,
)

Id = int | str


class CocoImage(NamedTuple):
    id: Id
    file_name: str
    place: Place
    annotation: Annotation


class CocoFile(NamedTuple):
    categories: dict[Id, str]
    images: list[CocoImage]


def read_coco(path: Path) -> CocoFile | None:
    """None for JSON of another kind, COCO's captions among them."""
    if b'"categories"' not in (content := read_bytes(path, MAX_INDEX_BYTES)) and b'"bbox"' not in content:
        return None
    del content
    try:
        # Outlines are most of a large file, and only their hulls could matter.
        document = json.loads(read_text(path, MAX_INDEX_BYTES), object_hook=_without_outline)
    except json.JSONDecodeError as error:
        raise LabelError(Place(path, error.lineno), f"it is not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise LabelError(Place(path), "its JSON is nested too deeply, or has too long a number") from None
    if not isinstance(document, dict) or "images" not in document:
        return None

    categories: dict[Id, str] = {}
    for place, entry in _entries(path, document, "categories", "id", "name"):
        categories[_new_id(entry, categories, place)] = class_name(str(entry["name"]), place)
    images: dict[Id, CocoImage] = {}
    labels: dict[Id, list[Label]] = {}
    for place, entry in _entries(path, document, "images", "id", "file_name"):
        number, size = _new_id(entry, images, place), stated_size(entry.get("width"), entry.get("height"))
        annotation = Annotation("COCO", labels.setdefault(number, []), size=size)
        images[number] = CocoImage(number, str(entry["file_name"]).strip(), place, annotation)
    for place, entry in _entries(path, document, "annotations", "image_id", "category_id", "bbox"):
        image, category = _id(entry["image_id"]), _id(entry["category_id"])
        if image not in images:
            raise LabelError(place, f"image_id {image!r} is not among the images", "no image")
        if category not in categories:
            raise LabelError(place, f"category_id {category!r} has no name in categories", "ambiguous")
        labels[image].append(_label(entry, categories[category], place))
    return CocoFile(categories, list(images.values()))


def _without_outline(entry: dict[str, Any]) -> dict[str, Any]:
    outline = entry.pop("segmentation", None)
    if not entry.get("bbox") and isinstance(outline, list) and all(isinstance(p, list) for p in outline):
        points = numbers(value for polygon in outline for value in polygon)
        if points and len(points) % 2 == 0:
            left, top, right, bottom = hull(points)
            entry["bbox"] = [left, top, right - left, bottom - top]
    return entry


def _entries(path: Path, document: dict[str, Any], key: str, *needed: str) -> Iterator[tuple[Place, Any]]:
    entries = document.get(key, [])
    if not isinstance(entries, list):
        raise LabelError(Place(path), f"{key} must be a list")
    for index, entry in enumerate(entries):
        place = Place(path, entry=f"{key}[{index}]")
        if not isinstance(entry, dict) or any(entry.get(name) is None for name in needed):
            raise LabelError(place, f"it needs {', '.join(needed)}")
        yield place, entry


def _id(value: object) -> Id:
    """7, 7.0 and "7" are one id: exporters mix them."""
    if isinstance(value, int) or (isinstance(value, float) and value.is_integer()):
        return int(value)
    text = str(value).strip()
    return int(text) if text.isdecimal() and len(text) < 20 and str(int(text)) == text else text


def _new_id(entry: dict[str, Any], taken: dict[Id, Any], place: Place) -> Id:
    if (number := _id(entry["id"])) in taken:
        raise LabelError(place, f"id {number!r} is used twice", "ambiguous")
    return number


def _label(entry: dict[str, Any], name: str, place: Place) -> Label:
    values = numbers(entry["bbox"]) if isinstance(entry["bbox"], list) else None
    if not values or len(values) != 4:
        raise LabelError(place, "bbox must be four numbers: x, y, width, height")
    x, y, width, height = values
    difficult, crowd = (entry.get(key) in (1, "1") for key in ("ignore", "iscrowd"))
    return Label((x, y, x + width, y + height), name, place, difficult, crowd)
