"""Small data sets of rendered airfields."""

from swath.detector.airfield import render_airfield


def write_dataset(root, splits=("train", "valid"), images=2, name="airplane"):
    for number, split in enumerate(splits):
        (root / split / "images").mkdir(parents=True)
        (root / split / "labelTxt").mkdir()
        for index in range(images):
            scene = render_airfield(128, 256, seed=10 * number + index)
            scene.image.save(root / split / "images" / f"field{index}.png")
            lines = [f"{a} {b} {c} {b} {c} {d} {a} {d} {name} 0\n" for a, b, c, d in scene.boxes.tolist()]
            (root / split / "labelTxt" / f"field{index}.txt").write_text("".join(lines))
    return root
