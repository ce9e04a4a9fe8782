"""data.yaml, or a plain list of names: what a data set says of its classes and splits."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath
from typing import Any

import yaml

from .records import LabelError, Place, class_name, folded, read_lines, read_text
from .splits import split_name, split_of

YAML_SUFFIXES = (".yaml", ".yml")
NAME_LISTS = ("classes.txt", "classes.names", "obj.names", "_darknet.labels")
MAX_YAML_BYTES = 1_000_000


@dataclass(frozen=True)
class Description:
    file: Path | None = None
    names: dict[int, str] = field(default_factory=dict)
    splits: dict[str, list[Path]] = field(default_factory=dict)  # folders of images, or lists of them
    missing: tuple[str, ...] = ()  # splits that it names, and that aren't there


def find_description(files: Sequence[Path]) -> Description:
    """The YAML file with `names` that is nearest the top, data.yaml before others."""
    documents = {}
    for path in files:
        if path.suffix.lower() in YAML_SUFFIXES and (document := _load(path, required=False)):
            documents[path] = document
    if not documents:
        return _read_name_lists([path for path in files if folded(path.name) in NAME_LISTS])

    def rank(path: Path) -> tuple[int, bool]:
        return len(path.parts), folded(path.stem) != "data"

    best, *others = sorted(documents, key=rank)
    for other in others:
        if rank(other) == rank(best) and documents[other] != documents[best]:
            message = f"{other} describes the data too; give one of them as DATA"
            raise LabelError(Place(best), message, "ambiguous")
    return _describe(best, documents[best])


def read_description(path: Path) -> Description:
    return _describe(path, _load(path, required=True))


def _load(path: Path, *, required: bool) -> dict[str, Any]:
    """Empty for YAML of another kind, such as a training run's settings."""
    required = required or folded(path.stem) in ("data", "dataset")
    try:
        # The base loader makes only strings, so classes called `no` or `007` keep their names.
        document = yaml.load(read_text(path, MAX_YAML_BYTES), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError, LabelError) as error:
        if not required:
            return {}
        if isinstance(error, LabelError):
            raise
        mark, reason = getattr(error, "problem_mark", None), getattr(error, "problem", "it can't be parsed")
        raise LabelError(Place(path, mark and mark.line + 1), f"it is not valid YAML: {reason}") from None
    if not isinstance(document, dict):
        document = {}
    keys = {folded(key).strip(): value for key, value in document.items()}
    return keys if required or "names" in keys else {}


def _describe(path: Path, document: dict[str, Any]) -> Description:
    if "kpt_shape" in document:
        raise LabelError(Place(path), "it describes poses (kpt_shape), and Swath reads boxes")
    stated_root = document.get("path") if isinstance(document.get("path"), str) else ""
    splits, missing = {}, []
    for key, value in document.items():
        if (split := split_name(key)) in ("train", "valid", "test") and value not in ("", "null", "~"):
            entries = value if isinstance(value, list) else [value]
            if not all(isinstance(entry, str) for entry in entries):
                raise LabelError(Place(path), f"{key} must be a path or a list of paths")
            places = [next(_places(path.parent, str(stated_root), entry), None) for entry in entries]
            if not any(places):
                missing.append(split)
            elif None in places:
                raise LabelError(Place(path), f"{key} names {entries[places.index(None)]}, which isn't there")
            else:
                splits[split] = list(filter(None, places))
    return Description(path, _names(path, document.get("names", [])), splits, tuple(missing))


def _places(folder: Path, stated_root: str, entry: str) -> Iterator[Path]:
    """Where an entry may be, best first. Paths are often another computer's, and a copied data set still
    names its original, so what lies beside the file comes before what the file says."""
    root, written = (PurePosixPath(text.strip().replace("\\", "/")) for text in (stated_root, entry))
    parts = [part for part in (root / written).parts if part not in ("/", "..")]
    tails = [parts[start:] for start in range(len(parts))]
    # Without its split's name, a missing test/images would be taken for images.
    beside = [folder.joinpath(*tail) for tail in tails if split_of(tail) == split_of(written.parts)]
    for place in (*beside, folder / root / written, folder / written):
        if os.path.exists(place):  # noqa: PTH110 (false, not an error, where another user's folder is named)
            yield Path(os.path.normpath(place))


def _names(path: Path, names: object) -> dict[int, str]:
    if isinstance(names, list):
        names = {str(number): name for number, name in enumerate(names)}
    if not isinstance(names, dict) or not all(
        key.isdecimal() and len(key) < 10 and isinstance(name, str) for key, name in names.items()
    ):
        raise LabelError(Place(path), "names must be a list of names, or map class numbers to names")
    return {int(key): class_name(name, Place(path, entry=f"names[{key}]")) for key, name in names.items()}


def _read_name_lists(paths: Sequence[Path]) -> Description:
    lists = [[class_name(line, place) for place, line in read_lines(path)] for path in paths]
    for path, names in zip(paths, lists, strict=True):
        if names != lists[0]:
            raise LabelError(Place(path), f"it names other classes than {paths[0]}", "ambiguous")
    return Description(names=dict(enumerate(lists[0]))) if lists else Description()
