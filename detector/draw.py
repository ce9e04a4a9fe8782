"""Pictures with their boxes drawn on."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from .boxes import Detections

_COLOURS = ("#ffd400", "#00e5ff", "#ff4fa3", "#7dff5c", "#ff8a2b", "#b18cff")
_SMALLEST_SIDE = 1200  # small pictures are enlarged, so that labels don't bury small objects


def draw_detections(image: Image.Image, found: Detections, classes: Sequence[str]) -> Image.Image:
    zoom = min(4, -(-_SMALLEST_SIDE // max(image.size)))
    picture = image.resize((image.width * zoom, image.height * zoom))
    draw, font = ImageDraw.Draw(picture), ImageFont.load_default(13)
    for box, score, number in zip((found.boxes * zoom).tolist(), found.scores, found.classes, strict=True):
        colour = _COLOURS[number % len(_COLOURS)]
        label = f"{classes[number]} {score:.2f}" if len(classes) > 1 else f"{score:.2f}"
        draw.rectangle(box, outline=colour, width=2)
        draw.text((box[0], max(0, box[1] - 16)), label, colour, font, stroke_width=2, stroke_fill="black")
    return picture
