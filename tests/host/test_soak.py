from tests.soak import soak


def test_every_tile_ends_once_through_kills_cuts_and_damage(tmp_path):
    """`make soak` runs ten times as many, and judges the memory too."""
    found = soak(tmp_path, tiles=1000, seed=0)
    assert found["results"] >= 995
    blows = ("ECU killed", "one SCC killed", "both SCCs killed", "ground link cut", "SCC link cut")
    assert all(found[name] for name in (*blows, "corrupted", "repeated", "lost", "DMA faults"))
