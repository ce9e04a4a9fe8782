from pathlib import Path
from types import SimpleNamespace

from PIL import Image

from swath.host.ground import simulator
from swath.host.ground.simulator import Player, rendered_scenes


def test_scenes_come_at_the_rate_and_lost_time_is_not_made_up(monkeypatch):
    clock = SimpleNamespace(monotonic=lambda: now)
    monkeypatch.setattr(simulator, "time", clock)
    player, taken = Player(map(Path, "abcde"), rate=2), []
    for now in (10, 10.4, 10.6, 10.9, 11, 20, 20.1, 20.5, 30):
        taken += [now] * bool(player.take())
    assert (taken, player.late, player.is_over) == ([10, 10.6, 11, 20, 20.5], 1, True)


def test_rendered_scenes_differ_by_seed_and_are_made_as_they_are_needed(tmp_path):
    scenes = rendered_scenes(tmp_path, range(10**9), 64, 96)
    first, second = next(scenes), next(scenes)
    assert sorted(tmp_path.iterdir()) == [first, second]
    assert (Image.open(first).size, first.read_bytes() == second.read_bytes()) == ((96, 64), False)
