"""Each of the engine's parts beside the plain module that it stands in for."""

import numpy as np
import pytest
import torch
from torch import nn

from swath.cli.scc_baselines import PaperTransformer
from swath.detector.ctam import SimplifiedTransformer
from swath.graph.errors import SwathError
from swath.graph.stream import Stream, pack_frames
from swath.host.scc import directions
from swath.host.scc.attention import CpuTransformer
from swath.host.scc.convolution import CpuConv, Scratch
from swath.host.scc.folding import FoldedTransformer
from swath.host.scc.unpacking import unpack_codes


@pytest.fixture(autouse=True)
def seeded_inference():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.mark.parametrize("bits", range(2, 9))
@pytest.mark.parametrize("channels", [5, 8])
def test_unpacking_undoes_packing(bits, channels):
    """With 5 channels, the later streams start in the middle of a byte."""
    streams = [Stream(height=3, width=7, channels=channels, bits=each) for each in (bits, 3, bits)]
    rng = np.random.default_rng(bits)
    codes = [rng.integers(2**stream.bits, size=(2, *stream.shape), dtype=np.uint8) for stream in streams]
    packed = torch.from_numpy(np.stack([pack_frames(frames, streams) for frames in zip(*codes, strict=True)]))
    for found, expected in zip(unpack_codes(packed, streams), codes, strict=True):
        np.testing.assert_array_equal(found.numpy(), expected, strict=True)


@pytest.mark.parametrize("silu", [True, False])
@pytest.mark.parametrize(
    "options", [{"padding": 1}, {"padding": 1, "stride": 2}, {"padding": 2, "dilation": 2}, {"groups": 4}]
)
def test_convolutions_of_any_shape_in_turn(options, silu):
    conv = nn.Conv2d(64, 72, 3, bias=silu, **options)
    tuned = CpuConv(conv, Scratch(), silu=silu)
    for size in ((24, 20), (21, 27), (5, 3), (24, 20)):
        x = torch.randn(1, 64, *size)
        expected = nn.functional.silu(conv(x)) if silu else conv(x)
        torch.testing.assert_close(tuned(x), expected, atol=5e-5, rtol=0)


def test_the_fold_is_the_papers_transformer():
    source, x = SimplifiedTransformer(16), 3 * torch.randn(2, 16, 5, 7)
    torch.testing.assert_close(PaperTransformer(source)(x), source(x))
    torch.testing.assert_close(FoldedTransformer(source)(x), source(x))


def tokens(strengths):
    """1,023 tokens that fill each direction as `strengths` says."""
    basis = torch.linalg.qr(torch.randn(16, 16))[0]
    return ((torch.randn(31 * 33, 16) * strengths) @ basis + 1).T.reshape(1, 16, 31, 33)


@pytest.mark.parametrize("strength", [0, 2, 40], ids=["blank", "mild", "overflowing"])
def test_attention_in_blocks_is_exact_when_nothing_may_be_left_out(strength, monkeypatch):
    monkeypatch.setattr(directions, "LOGIT_TOLERANCE", 0)
    monkeypatch.setattr(directions, "VALUE_TOLERANCE", 0)
    source, x = SimplifiedTransformer(16), tokens(torch.ones(16) * strength)
    found = CpuTransformer(FoldedTransformer(source), Scratch())(x)
    torch.testing.assert_close(found, source(x), atol=1e-5 * (1 + strength**2), rtol=0)


def test_damaged_attention_is_an_error():
    source = SimplifiedTransformer(16)
    source.qkv.weight[0, 0] = torch.nan
    with pytest.raises(SwathError, match="weights are damaged"):
        CpuTransformer(FoldedTransformer(source), Scratch())(tokens(torch.ones(16)))


@pytest.mark.parametrize("stray", [0, 3], ids=["alike", "one token unlike the rest"])
def test_dropped_directions_hold_no_more_than_the_tolerances(stray):
    keys = tokens(0.4 ** torch.arange(16))[0].flatten(1).T
    keys[7] += stray * torch.randn(16)
    keys = keys - keys.mean(0)
    weight, bias, spread = torch.randn(16, 16), torch.randn(16), directions.second_moment(keys)

    def kept(ranked):
        assert np.median(ranked.ranks) < 10
        return ranked.rows * (torch.arange(16) < torch.tensor(ranked.ranks)[:, None])

    queries, to_keys = directions.rank_queries(keys, spread, weight, bias)
    logits = (keys @ weight.T + bias)[queries.order] @ keys.T
    errors = (kept(queries) @ (keys @ to_keys).T - logits).square().mean(1).sqrt()
    assert errors.max() <= directions.LOGIT_TOLERANCE

    values, axes = directions.rank_values(keys, spread, weight)
    whole = keys[values.order] @ weight.T
    errors = (kept(values) @ axes.T - whole).norm(dim=1) / whole.square().sum(1).mean().sqrt()
    assert errors.max() <= directions.VALUE_TOLERANCE
