from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from swath.host.scc.agreement import FLOAT16, FLOAT32
from swath.host.scc.engine import Engine
from tests.engines import LOW, airfield, bundle_for, plain

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")

CUDA = torch.device("cuda")
SIZE = (640, 640)


@pytest.mark.parametrize(("half", "tolerance"), [(True, FLOAT16), (False, FLOAT32)])
def test_every_size_of_batch_gives_each_tile_its_own_boxes(half, tolerance):
    bundle = bundle_for(*SIZE)
    engine = Engine(bundle, CUDA, half=half)
    tiles = [airfield(*SIZE, seed) for seed in range(engine.max_batch + 1)]
    expected = [plain(bundle, tile) for tile in tiles]
    # All are kept until the end: a later batch must not overwrite an earlier one's results.
    batches = [engine.candidates(tiles[first:], LOW) for first in range(len(tiles))]
    for first, batch in enumerate(batches):
        for ours, theirs in zip(batch, expected[first:], strict=True):
            assert tolerance.strays(ours, theirs) == 0


def test_two_designs_run_side_by_side():
    def strays(size):
        bundle, tile = bundle_for(*size), airfield(*size)
        expected = plain(bundle, tile)
        return sum(FLOAT16.strays(found, expected) for found in engines[size].candidates([tile] * 20, LOW))

    engines = {size: Engine(bundle_for(*size), CUDA, half=True) for size in (SIZE, (352, 416))}
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(strays, engines)) == [0, 0]


def test_at_800_attention_runs_on_the_fused_kernels_alone():
    bundle, tile = bundle_for(800, 800), airfield(800, 800)
    with sdpa_kernel([SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION]):
        engine = Engine(bundle, CUDA, half=True)
    assert FLOAT16.strays(engine.candidates([tile], LOW)[0], plain(bundle, tile)) == 0
