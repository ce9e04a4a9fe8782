from dataclasses import replace

import pytest

from swath.graph.errors import SwathError
from swath.hw.folding import fold
from tests.chains import named_chain


def stem(height=640, width=640):
    graph = named_chain("stem").graph
    return replace(graph, input=replace(graph.input, height=height, width=width))


@pytest.mark.parametrize("size", [(640, 640), (800, 800), (512, 768)])
def test_the_stem_takes_a_pixel_a_clock_with_no_idle_multiplier(size):
    first, second, _ = fold(stem(*size)).values()
    assert (first.dsps, second.dsps) == (108 // 2, 288 // 4)
    assert first.cycles == second.cycles == size[0] * size[1]


def test_a_lower_rate_takes_fewer_dsps():
    foldings = fold(stem(), 4 * 409_600).values()
    assert max(folding.cycles for folding in foldings) <= 4 * 409_600
    assert sum(folding.dsps for folding in foldings) < 45


def test_a_rate_out_of_reach_names_what_limits_it():
    with pytest.raises(SwathError, match="leaves 400,000 cycles a tile, and the input, at one pixel a clock"):
        fold(stem(), 400_000)


def test_a_frame_buffer_too_large_for_the_chip_is_refused():
    with pytest.raises(SwathError, match=r"129 URAM \(129 in layer1_se\) and the xczu7ev has 96"):
        fold(stem(2048, 2048))
