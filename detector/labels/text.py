"""Text files with an object a line: YOLO, DOTA, NWPU VHR-10 and UCAS-AOD, told apart by the line's shape."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path

from .records import Annotation, Label, LabelError, Place, class_name, folded, hull, numbers, read_lines

Names = Mapping[int, str]

NWPU_NAMES = {
    1: "airplane",
    2: "ship",
    3: "storage tank",
    4: "baseball diamond",
    5: "tennis court",
    6: "basketball court",
    7: "ground track field",
    8: "harbor",
    9: "bridge",
    10: "vehicle",
}
UCAS_FOLDERS = {"plane": "airplane", "car": "car"}
MAX_NORMALISED = 1.5  # beyond this a value is in pixels, not a box that reaches past the edge

_NOT_LABELS = ("imagesource:", "gsd:", "acquisition dates:", "#")  # DOTA's header, and comments
_NWPU_LINE = re.compile(r"\(([^(),]*),([^(),]*)\)\s*,\s*\(([^(),]*),([^(),]*)\)\s*,([^(),]*),?")
_DOTA_DIFFICULTIES = ("0", "1", "2")  # 2 marks an object that the devkit's splitting cut
_UCAS_NUMBERS = 13  # four corners, an angle, and the upright box


def read_text_labels(path: Path, names: Names) -> Annotation:
    labels: list[Label] = []
    file_format = ""
    for place, line in read_lines(path):
        if line.lower().startswith(_NOT_LABELS):
            continue
        fields = _fields(line)
        if not (line_format := _format(fields)):
            expected = f"a {file_format}" if file_format else "a YOLO, DOTA, NWPU VHR-10 or UCAS-AOD"
            raise LabelError(place, f"{line[:60]!r} is not {expected} label")
        if file_format not in ("", line_format):
            raise LabelError(place, f"it has the form of {line_format}, after lines of {file_format}")
        file_format = line_format
        labels.append(_PARSERS[file_format](fields, place, names))
    return Annotation(file_format, labels, normalised=file_format == "YOLO")


def holds_labels(path: Path) -> bool:
    """Tells a label file from a README or a list, by its first line."""
    try:
        lines = (line for _, line in read_lines(path) if not line.lower().startswith(_NOT_LABELS))
        return bool(_format(_fields(next(lines, ""))))
    except LabelError:
        return False


def _fields(line: str) -> list[str]:
    """An NWPU line gives its five numbers after a bracket."""
    if match := _NWPU_LINE.fullmatch(line):
        return ["(", *match.groups()]
    # A comma inside a field that spaces set apart would be a decimal comma, and stays an error.
    fields = [field.rstrip(",") for field in line.split()]
    return line.split(",") if len(fields) == 1 else fields


def _format(fields: list[str]) -> str | None:
    count = len(fields)
    if fields[:1] == ["("]:
        return "NWPU VHR-10" if count == 6 and numbers(fields[1:]) else None
    if values := numbers(fields):
        if count == 5 or (count >= 7 and count % 2 and max(values[1:]) <= MAX_NORMALISED):
            return "YOLO"
        if count == 10 and fields[9] in _DOTA_DIFFICULTIES:
            return "DOTA"
        # Any other odd count is a YOLO polygon in pixels, which its parser refuses by name.
        return "UCAS-AOD" if count == _UCAS_NUMBERS else "YOLO" if count >= 7 and count % 2 else None
    if count > 8 and numbers(fields[:8]) and not numbers(fields[8:9]):
        return "DOTA"
    return "UCAS-AOD" if count == _UCAS_NUMBERS + 1 and numbers(fields[1:]) else None


def _yolo(fields: list[str], place: Place, names: Names) -> Label:
    number, *values = map(float, fields)
    if (largest := max(map(abs, values))) > MAX_NORMALISED:
        message = f"{largest:g} looks like pixels, and YOLO's coordinates lie in 0 to 1; divide by the sides"
        raise LabelError(place, message, "ambiguous")
    if len(values) > 4:
        return Label(hull(values), _named(number, names, place), place)
    x, y, width, height = values
    box = x - width / 2, y - height / 2, x + width / 2, y + height / 2
    return Label(box, _named(number, names, place), place)


def _dota(fields: list[str], place: Place, names: Names) -> Label:
    words, difficulty = fields[8:], "0"
    if len(words) > 1 and numbers(words[-1:]):
        *words, difficulty = words
    if difficulty not in _DOTA_DIFFICULTIES or any(numbers([word]) for word in words[1:]):
        raise LabelError(
            place, "expected 'x1 y1 x2 y2 x3 y3 x4 y4 class difficult', with difficult 0, 1 or 2"
        )
    number = numbers(words)
    name = _named(number[0], names, place) if number else class_name(" ".join(words), place)
    return Label(hull([float(field) for field in fields[:8]]), name, place, difficult=difficulty != "0")


def _nwpu(fields: list[str], place: Place, names: Names) -> Label:
    left, top, right, bottom, number = map(float, fields[1:])
    if number not in NWPU_NAMES:
        raise LabelError(place, f"class {number:g} has no name: NWPU VHR-10 has 1 to 10", "ambiguous")
    return Label((left, top, right, bottom), NWPU_NAMES[int(number)], place)


def _ucas(fields: list[str], place: Place, names: Names) -> Label:
    folder = folded(place.file.absolute().parent.name)
    name = class_name(fields[0], place) if len(fields) > _UCAS_NUMBERS else UCAS_FOLDERS.get(folder)
    if not name:
        message = "13 numbers in pixels are UCAS-AOD's form, whose class is its folder: PLANE or CAR"
        raise LabelError(place, message, "ambiguous")
    return Label(hull([float(field) for field in fields[-_UCAS_NUMBERS:][:8]]), name, place)


def _named(number: float, names: Names, place: Place) -> str:
    if number not in names:
        known = f"the names cover {min(names)} to {max(names)}" if names else "add a data.yaml with `names`"
        raise LabelError(place, f"class {number:g} has no name; {known}", "ambiguous")
    return names[int(number)]


_PARSERS: dict[str, Callable[[list[str], Place, Names], Label]] = {
    "YOLO": _yolo,
    "DOTA": _dota,
    "NWPU VHR-10": _nwpu,
    "UCAS-AOD": _ucas,
}
