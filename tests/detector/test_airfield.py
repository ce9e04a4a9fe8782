from swath.detector.airfield import render_airfield


def test_a_rendered_airfield_follows_its_seed():
    first, again, other = (render_airfield(256, 384, seed) for seed in (1, 1, 2))
    assert first.image.size == (384, 256)
    assert first.image.tobytes() == again.image.tobytes() != other.image.tobytes()
    assert len(first.boxes) and (first.boxes >= 0).all() and (first.boxes[:, 2:] <= (384, 256)).all()
