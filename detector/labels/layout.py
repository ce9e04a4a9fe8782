"""A data set's folder as it is: which files are labels, of which images, in which splits."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from ..errors import DetectorError
from ..files import is_image, walk
from .coco import read_coco
from .description import NAME_LISTS, YAML_SUFFIXES, Description, find_description, read_description
from .pairing import ImageIndex, stem_of
from .records import MAX_INDEX_BYTES, Annotation, LabelError, Place, Problem, folded, read_lines
from .splits import listed_split, split_of
from .text import UCAS_FOLDERS, holds_labels, read_text_labels
from .voc import is_voc, read_voc

_MASK_FOLDERS = {"segmentationclass", "segmentationobject"}  # VOC's, named like its images
_BACKGROUND_FOLDERS = {"negative image set", "neg"}  # NWPU's and UCAS-AOD's, numbered like the others
_DIOR_UPRIGHT, _DIOR_ORIENTED = "horizontal bounding boxes", "oriented bounding boxes"


@dataclass
class Entry:
    image: Path
    splits: set[str] = field(default_factory=set)
    sources: list[tuple[Place, Callable[[], Annotation]]] = field(default_factory=list)


class Layout:
    """Opens no image, and leaves each image's label file to be read when its split is."""

    def __init__(self, data: Path, labels: Path | None = None) -> None:
        """`data` is a folder, a data.yaml or a COCO file. `labels` picks one of several sets of labels."""
        for path in filter(None, (data, labels)):
            if not path.exists():
                raise DetectorError(f"there is no data set at {path}")
        self.data, self.root = data, _root(data)
        self.notes: list[str] = []
        self.declared: list[str] = []  # classes in the data set's own order
        self.faults: list[tuple[Problem, set[str]]] = []  # with the splits that each spoils; none means all
        files = walk(self.root)
        is_yaml = data.is_file() and data.suffix.lower() in YAML_SUFFIXES
        self._description = read_description(data) if is_yaml else find_description(files)
        files = _without_copies(sorted({*files, *_files_elsewhere(self.root, self._description)}))

        self.entries = {path: Entry(path) for path in files if is_image(path)}
        if not self.entries:
            raise DetectorError(f"{self.root} holds no images")
        self._images = ImageIndex(self.entries)
        self._orphans: list[tuple[Place, str, str | None]] = []
        self._lists_its_images = False
        lists = self._split_lists(files)
        if chosen := labels or (data if data.is_file() and not is_yaml else None):
            self._pair(walk(chosen) if chosen.is_dir() else [chosen], lists)
        else:
            self._pair(self._preferred(files), lists)
        self._assign_splits(lists)
        if self._lists_its_images:
            self._leave_out_unlisted()

    def _folders(self, path: Path) -> tuple[str, ...]:
        """Those above the root, such as /home/test, say nothing about a split."""
        try:
            return path.parent.relative_to(self.root).parts
        except ValueError:
            return path.parent.parts[-2:]

    def _split_lists(self, files: Sequence[Path]) -> dict[Path, str]:
        if splits := self._description.splits:
            return {place: split for split, places in splits.items() for place in places if place.is_file()}
        return {
            path: split for path in files if (split := listed_split(path)) and path.stem not in self._images
        }

    def _preferred(self, files: list[Path]) -> list[Path]:
        folders = {folded(path.parent.name) for path in files}
        if {_DIOR_UPRIGHT, _DIOR_ORIENTED} <= folders:
            self.notes.append("Read the horizontal boxes; --labels with the other folder reads the oriented.")
            return [path for path in files if folded(path.parent.name) != _DIOR_ORIENTED]
        # A data.yaml describes text labels; what they were converted from often still lies beside them.
        texts = [path for path in files if path.suffix.lower() == ".txt"]
        if self._description.file and any(path.stem in self._images for path in texts):
            return texts
        return files

    def _pair(self, files: Sequence[Path], lists: dict[Path, str]) -> None:
        by_suffix = defaultdict(list)
        for path in files:
            if path not in lists and folded(path.name) not in NAME_LISTS:
                by_suffix[path.suffix.lower()].append(path)
        self.declared += [name for _, name in sorted(self._description.names.items())]
        for path in by_suffix[".txt"]:
            if path.stem in self._images or holds_labels(path):
                self._pair_file(path, partial(read_text_labels, path, self._description.names))
        voc = set(filter(is_voc, by_suffix[".xml"]))
        voc_folders = {path.parent for path in voc}
        for path in by_suffix[".xml"]:
            if path in voc or (path.parent in voc_folders and path.stem in self._images):
                self._pair_file(path, partial(read_voc, path))
        for path in by_suffix[".json"]:
            self._pair_coco(path)

    def _pair_file(self, path: Path, read: Callable[[], Annotation]) -> None:
        split = split_of(self._folders(path))

        def allow(image: Path) -> bool:
            theirs = split_of(self._folders(image))
            background = folded(image.parent.name).replace("_", " ") in _BACKGROUND_FOLDERS
            elsewhere = bool(split and theirs and split != theirs and "trainval" not in (split, theirs))
            return image.parent == path.parent or not (background or elsewhere)

        self._attach(path.stem, Place(path), read, split, allow)

    def _pair_coco(self, path: Path) -> None:
        split = split_of([*self._folders(path), path.stem])
        try:
            coco = read_coco(path)
        except LabelError as error:
            self.faults.append((error.problem, set(filter(None, [split]))))
            return
        if coco:
            self._lists_its_images = True
            self.declared += coco.categories.values()
            for image in coco.images:
                read = partial(Annotation._make, image.annotation)
                if (entry := self._attach(image.file_name, image.place, read, split)) and split:
                    entry.splits.add(split)

    def _leave_out_unlisted(self) -> None:
        """COCO lists empty images too, so one that it doesn't list was never labelled."""
        listed = {image: entry for image, entry in self.entries.items() if entry.sources}
        if unlisted := len(self.entries) - len(listed):
            self.notes.append(f"Images that no COCO file lists, and that are left out: {unlisted:,}.")
        self.entries = listed

    def _attach(
        self,
        name: str,
        place: Place,
        read: Callable[[], Annotation],
        split: str | None,
        allow: Callable[[Path], bool] = lambda image: True,
    ) -> Entry | None:
        try:
            image = self._images.find(
                name, place, allow=allow, prefer=lambda image: self._is_in(image, split)
            )
        except LabelError as error:
            self.faults.append((error.problem, set(filter(None, [split]))))
            return None
        if image is None:
            self._orphans.append((place, name, split))
            return None
        self.entries[image].sources.append((place, read))
        return self.entries[image]

    def _is_in(self, image: Path, split: str | None) -> bool:
        return split_of(self._folders(image)) == split

    def _assign_splits(self, lists: dict[Path, str]) -> None:
        absent = defaultdict(set)  # the splits that list a name without an image
        unmet = []
        for path, split in lists.items():
            for place, name in read_lines(path, MAX_INDEX_BYTES):
                try:
                    if image := self._images.find(name, place, prefer=partial(self._is_likely, split)):
                        self.entries[image].splits.add(split)
                    else:
                        absent[stem_of(name)].add(split)
                        unmet.append((place, name, split))
                except LabelError as error:
                    self.faults.append((error.problem, {split}))
        for place, name, where in [*self._orphans, *unmet]:
            problem = Problem("no image", place, f"there is no image named {name[:80]}", blocking=True)
            self.faults.append((problem, {where} if where else absent[stem_of(name)]))

        described = defaultdict(set)
        for split, places in self._description.splits.items():
            for folder in places:
                described[folder].add(split)
        # A folder's name places an image only where nothing else says what that split holds.
        settled = {split for entry in self.entries.values() for split in entry.splits}
        settled |= self._description.splits.keys()
        for image, entry in self.entries.items():
            entry.splits.update(*(described.get(folder, ()) for folder in image.parents))
            if not entry.splits and (named := split_of(self._folders(image))) and named not in settled:
                entry.splits.add(named)
        present = {split for entry in self.entries.values() for split in entry.splits}
        for split in sorted(set(self._description.missing) - present):
            self.notes.append(f"{self._description.file} names a {split} split, which isn't there.")
        # DIOR and VOC name the union of two splits too.
        for entry in self.entries.values():
            if "trainval" in entry.splits:
                entry.splits.remove("trainval")
                if "train" not in present and "valid" not in entry.splits:
                    entry.splits.add("train")
        for _, spoilt in self.faults:
            if "trainval" in spoilt:
                spoilt.update(("train", "valid"))

    def _is_likely(self, split: str, image: Path) -> bool:
        return bool(self.entries[image].sources) and split_of(self._folders(image)) in (
            split,
            "trainval",
            None,
        )


def _root(data: Path) -> Path:
    if data.is_dir():
        return Path(os.path.normpath(data))
    if data.suffix.lower() not in (*YAML_SUFFIXES, ".json"):
        raise DetectorError(f"{data} is not a folder, a data.yaml or a COCO file; give the data set's folder")
    apart = folded(data.absolute().parent.name).startswith("annotation")
    return Path(os.path.normpath(data.parent / ".." if apart else data.parent))


def _files_elsewhere(root: Path, description: Description) -> Iterable[Path]:
    """A data.yaml may lie apart from its data. Labels are then where `images` becomes `labels`."""

    def is_inside(path: Path) -> bool:
        return not os.path.relpath(path, root).startswith("..")

    for place in (place for places in description.splits.values() for place in places):
        if is_inside(place):
            continue
        folder = place if place.is_dir() else place.parent
        head, images, tail = f"{folder}/".rpartition("/images/")
        beside = [Path(head or "/", name, tail) for name in ("labels", "labelTxt") if images]
        for other in filter(Path.is_dir, [folder, *beside]):
            yield from (path for path in walk(other) if not is_inside(path))


def _without_copies(files: list[Path]) -> list[Path]:
    """Leaves out VOC's masks, and UCAS-AOD's own folders where its benchmark has gathered them."""
    skipped = set(_MASK_FOLDERS)
    if any(folded(path.parent.name) == "allimages" for path in files):
        skipped |= {*UCAS_FOLDERS, "neg"}
    return [path for path in files if folded(path.parent.name) not in skipped]
