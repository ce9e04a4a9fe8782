"""The same objects written in each label format, and data sets laid out from a dict."""

import json

from PIL import Image

from swath.detector.labels.contents import read_contents
from swath.detector.labels.layout import Layout

WIDTH, HEIGHT = 200, 100
NAMES = ["airplane", "ship"]
OBJECTS = [("airplane", (10, 20, 50, 60)), ("ship", (100, 5, 180, 25))]
IMAGE = object()


def diamond(box):
    """An oriented box whose hull is `box`."""
    left, top, right, bottom = box
    x, y = (left + right) / 2, (top + bottom) / 2
    return [x, top, right, y, x, bottom, left, y]


def lines(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def dota(objects=OBJECTS):
    return "imagesource:GoogleEarth\ngsd:null\n" + lines([*diamond(box), name, 0] for name, box in objects)


def yolo(objects=OBJECTS):
    return lines(
        [NAMES.index(name), (a + c) / 2 / WIDTH, (b + d) / 2 / HEIGHT, (c - a) / WIDTH, (d - b) / HEIGHT]
        for name, (a, b, c, d) in objects
    )


def yolo_oriented(objects=OBJECTS):
    return lines(
        [NAMES.index(name), *(v / side for v, side in zip(diamond(box), [WIDTH, HEIGHT] * 4, strict=True))]
        for name, box in objects
    )


def nwpu(objects=OBJECTS):
    return "".join(f"({a:3},{b:3}),({c},{d}),{NAMES.index(name) + 1} \n" for name, (a, b, c, d) in objects)


def ucas(objects=OBJECTS, named=True):
    rows = ([name] * named + [f"{v:e}" for v in (*diamond(box), 45, 1, 1, 1, 1)] for name, box in objects)
    return lines(rows, "\t")


def voc(objects=OBJECTS, oriented=False):
    corners = [f"{a}_{c}" for c in ("left_top", "right_top", "right_bottom", "left_bottom") for a in "xy"]
    kind, tags = ("robndbox", corners) if oriented else ("bndbox", ["xmin", "ymin", "xmax", "ymax"])
    text = (
        f'<?xml version="1.0"?>\n<annotation><size><width>{WIDTH}</width><height>{HEIGHT}</height></size>\n'
    )
    for name, box in objects:
        sides = "".join(
            f"<{t}>{v}</{t}>" for t, v in zip(tags, diamond(box) if oriented else box, strict=True)
        )
        text += f"<object><name>{name}</name><difficult>0</difficult><{kind}>{sides}</{kind}></object>\n"
    return text + "</annotation>\n"


def coco(objects=OBJECTS, image="a.png"):
    document = {
        "images": [{"id": 7, "file_name": image, "width": WIDTH, "height": HEIGHT}],
        "categories": [{"id": 3 * number, "name": name} for number, name in enumerate(NAMES)],
        "annotations": [
            {"image_id": 7, "category_id": 3 * NAMES.index(name), "bbox": [a, b, c - a, d - b], "iscrowd": 0}
            for name, (a, b, c, d) in objects
        ],
    }
    return json.dumps(document, indent=1)


def lay_out(root, files):
    """Each image gets a shade of its own."""
    for number, (name, content) in enumerate(files.items()):
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is IMAGE:
            Image.new("L", (WIDTH, HEIGHT), 10 * number).save(path)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def read(root, files, **options):
    return read_contents(Layout(lay_out(root, files)), **options)


def objects_of(image):
    return [(label.name, tuple(round(side, 6) for side in label.box)) for label in image.labels]
