"""Attention over many tokens on the CPU: in blocks, and in only the directions that the tile fills."""

import math

import torch
from torch import Tensor, nn

from .convolution import Scratch
from .directions import Ranked, rank_queries, rank_values, second_moment
from .folding import FoldedTransformer

# With fewer tokens for each channel, finding the directions costs more than it saves.
TOKENS_PER_CHANNEL = 32
QUERY_BLOCK = 96
VALUE_BLOCKS = 4

_LOG2_E = math.log2(math.e)
_VECTOR = 32  # floats that PyTorch's widest loop takes in one step
_GRAIN = 32768  # the least work that PyTorch gives a thread


class CpuTransformer(nn.Module):
    """Stands in for `FoldedTransformer`, for one tile."""

    def __init__(self, folded: FoldedTransformer, scratch: Scratch) -> None:
        super().__init__()
        self._fused, self._scratch = folded.forward, scratch
        self.query, self.value, self.skip = folded.query, folded.value, folded.skip

    def forward(self, x: Tensor) -> Tensor:
        _, channels, height, width = x.shape
        if height * width < max(TOKENS_PER_CHANNEL * channels, 2 * QUERY_BLOCK):
            return self._fused(x)
        tokens = x[0].permute(1, 2, 0).reshape(-1, channels)
        mean = tokens.mean(0)
        centred = tokens - mean
        spread = second_moment(centred)
        queries, to_keys = rank_queries(
            centred, spread, self.query.weight * _LOG2_E, self.query(mean) * _LOG2_E
        )
        values, directions = rank_values(centred, spread, self.value.weight)
        # Stored by coordinate, so that a block reads only those that it needs.
        keys = (to_keys.T @ centred.index_select(0, values.order).T).T
        attended = self._attend(queries, keys, values)
        mixed = torch.addmm(self.skip.bias + self.value(mean), tokens, self.skip.weight.T)
        mixed.addmm_(attended, directions[:, : attended.shape[1]].T)
        return mixed.view(1, height, width, channels).permute(0, 3, 1, 2)

    def _attend(self, queries: Ranked, keys: Tensor, values: Ranked) -> Tensor:
        """softmax(queries keysᵀ) values, in base two, in the queries' first order.

        The keys are centred, so a query's mean logit is 0 and its weights can't all vanish. Its largest
        logit need not be found unless they overflow."""
        summands = _summands(values)
        sums, overflowed = [], False
        for block in _leading(queries, QUERY_BLOCK):
            if not overflowed:
                found = _weighted_sums(summands, self._weights(block, keys, shift=False))
                overflowed = not math.isfinite(found.sum())
            if overflowed:
                found = _weighted_sums(summands, self._weights(block, keys, shift=True))
            sums.append(found.T)
        totals = torch.cat(sums)
        means = totals[:, 1:] / totals[:, :1]
        return torch.empty_like(means).index_copy_(0, queries.order, means)

    def _weights(self, queries: Tensor, keys: Tensor, *, shift: bool) -> Tensor:
        """(keys, queries), before the softmax's division."""
        size = len(keys) * len(queries)
        room = self._scratch.take(0, _whole_vectors(size))
        logits = torch.mm(keys[:, : queries.shape[1]], queries.T, out=room[:size].view(len(keys), -1))
        if shift:
            # The floor keeps denormals, which are slow, out of the product.
            logits.sub_(logits.amax(0)).clamp_(min=-64)
        room.exp2_()
        return logits


def _leading(ranked: Ranked, count: int) -> list[Tensor]:
    """Blocks of `count` rows, each only as wide as its highest rank."""
    ends = [*range(count, len(ranked.rows), count), len(ranked.rows)]
    return [
        rows[:, : ranked.ranks[end - 1]] for rows, end in zip(ranked.rows.split(count), ends, strict=True)
    ]


def _summands(values: Ranked) -> list[Tensor]:
    """Blocks of the values as columns, under a row of ones that gives the softmax's denominator."""
    # The product takes four rows in a step.
    widened = values._replace(ranks=[rank | 3 for rank in values.ranks])
    blocks = _leading(widened, math.ceil(len(values.rows) / VALUE_BLOCKS))
    return [nn.functional.pad(block, (1, 0), value=1).T.contiguous() for block in blocks]


def _weighted_sums(summands: list[Tensor], weights: Tensor) -> Tensor:
    sums = torch.zeros(len(summands[-1]), weights.shape[1])
    for block, rows in zip(summands, weights.split(summands[0].shape[1]), strict=True):
        sums[: len(block)].addmm_(block, rows)
    return sums


def _whole_vectors(size: int) -> int:
    """The next length that PyTorch's threads share without a remainder. A remainder goes through scalar
    code, which rounds differently, and the result would depend on the number of threads."""
    size += -size % _VECTOR
    while size % (_VECTOR * min(torch.get_num_threads(), -(-size // _GRAIN))):
        size += _VECTOR
    return size
