"""Pascal VOC's XML, with upright boxes or DIOR-R's oriented ones."""

import math
from codecs import BOM_UTF8
from pathlib import Path
from xml.etree.ElementTree import Element, ParseError, TreeBuilder
from xml.parsers.expat import ErrorString

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import DefusedXMLParser

from .records import (
    Annotation,
    Box,
    Label,
    LabelError,
    Place,
    class_name,
    hull,
    numbers,
    read_bytes,
    stated_size,
)

_SIDES = ("xmin", "ymin", "xmax", "ymax")
_CORNERS = [
    f"{a}_{corner}" for corner in ("left_top", "right_top", "right_bottom", "left_bottom") for a in "xy"
]
_TURNED = ("cx", "cy", "w", "h", "angle")  # as roLabelImg writes it, in radians
_FLAGS = {"": False, "0": False, "false": False, "unspecified": False, "1": True, "true": True}


def read_voc(path: Path) -> Annotation:
    root, lines = _parse(path)
    if root.tag != "annotation":
        raise LabelError(Place(path, lines[root]), f"expected <annotation>, not <{root.tag}>")
    labels = [_label(element, Place(path, lines[element])) for element in root.findall("object")]
    size = stated_size(root.findtext("size/width"), root.findtext("size/height"))
    return Annotation("Pascal VOC", labels, size=size)


def is_voc(path: Path) -> bool:
    """Tells labels from the XML that comes with satellite products."""
    try:
        with path.open("rb") as file:
            return b"<annotation" in file.read(4096)
    except OSError:
        return True  # so that the fault is reported


def _parse(path: Path) -> tuple[Element, dict[Element, int]]:
    """The root, and each element's line."""
    whole = read_bytes(path).removeprefix(BOM_UTF8)
    content = whole.lstrip()  # XML allows nothing before its declaration
    skipped = whole.count(b"\n", 0, len(whole) - len(content))
    lines: dict[Element, int] = {}

    def element(tag: str, attributes: dict[str, str]) -> Element:
        made = Element(tag.rpartition("}")[2], attributes)
        lines[made] = skipped + parser.parser.CurrentLineNumber
        return made

    parser = DefusedXMLParser(target=TreeBuilder(element))
    try:
        parser.feed(content)
        return parser.close(), lines
    except DefusedXmlException:
        raise LabelError(Place(path), "it declares XML entities, which Swath does not expand") from None
    except ParseError as error:
        place = Place(path, skipped + error.position[0])
        raise LabelError(place, f"it is not well-formed XML: {ErrorString(error.code)}") from None
    except (ValueError, LookupError):
        raise LabelError(Place(path, 1), "its encoding can't be read; save it as UTF-8") from None


def _label(element: Element, place: Place) -> Label:
    difficult = element.findtext("difficult", "").strip().lower()
    if difficult not in _FLAGS:
        raise LabelError(place, f"<difficult> is 0 or 1, not {difficult[:20]!r}")
    name = class_name(element.findtext("name", ""), place)
    return Label(_box(element, place), name, place, difficult=_FLAGS[difficult])


def _box(element: Element, place: Place) -> Box:
    if sides := numbers(element.findtext(f"bndbox/{tag}") for tag in _SIDES):
        return sides[0], sides[1], sides[2], sides[3]
    if corners := numbers(element.findtext(f"robndbox/{tag}") for tag in _CORNERS):
        return hull(corners)
    if turned := numbers(element.findtext(f"robndbox/{tag}") for tag in _TURNED):
        x, y, width, height, angle = turned
        cos, sin = abs(math.cos(angle)), abs(math.sin(angle))
        across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
        return x - across, y - down, x + across, y + down
    raise LabelError(place, "the object needs a <bndbox> or <robndbox> with a number for every coordinate")
