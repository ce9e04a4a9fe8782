"""Attention over many tokens on the CPU: in blocks, and in only the directions that the tile fills."""

import math
from typing import cast

import torch
from torch import Tensor, nn

from ...graph.errors import SwathError
from .convolution import Scratch
from .folding import FoldedTransformer

# What the dropped directions may hold. For every query: its logits' root mean square error, in bits.
LOGIT_TOLERANCE = 2.0**-5
# For every token: its value's error, as a share of the values' root mean square length.
VALUE_TOLERANCE = 2.0**-4
# With fewer tokens for each channel, finding the directions costs more than it saves.
TOKENS_PER_CHANNEL = 32
QUERY_BLOCK = 128
AXIS_STEPS = 3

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
        spread = _second_moment(centred)
        queries, keys = _thin_logits(self.query(tokens).mul_(math.log2(math.e)), centred, spread)
        values, directions = _thin_values(centred, self.value.weight, spread)
        mixed = torch.addmm(self.skip.bias + self.value(mean), tokens, self.skip.weight.T)
        mixed.addmm_(self._attend(queries, keys, values), directions.T)
        return mixed.view(1, height, width, channels).permute(0, 3, 1, 2)

    def _attend(self, queries: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        """softmax(queries keysᵀ) values, in base two.

        The keys are centred, so a query's mean logit is 0 and its weights can't all vanish. Its largest
        logit need not be found unless they overflow."""
        # The row of ones gives the softmax's denominator in the same product.
        summands = torch.cat([values, torch.ones(len(keys), 1)], dim=1).T
        sums, overflowed = [], False
        for block in queries.split(QUERY_BLOCK):
            if not overflowed:
                found = summands @ self._weights(block, keys, shift=False)
                overflowed = not math.isfinite(found.sum())
            if overflowed:
                found = summands @ self._weights(block, keys, shift=True)
            sums.append(found)
        totals = torch.cat(sums, dim=1)
        return (totals[:-1] / totals[-1]).T

    def _weights(self, queries: Tensor, keys: Tensor, *, shift: bool) -> Tensor:
        size = len(keys) * len(queries)
        room = self._scratch.take(0, _whole_vectors(size))
        logits = torch.mm(keys, queries.T, out=room[:size].view(len(keys), -1))
        if shift:
            # The floor keeps denormals, which are slow, out of the product.
            logits.sub_(logits.amax(0)).clamp_(min=-64)
        room.exp2_()
        return logits


def _thin_logits(queries: Tensor, keys: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
    """Narrower queries and keys with the same products, to within the tolerance.

    The keys are whitened, so the length that a query loses is the root mean square of its logits' errors."""
    root = _root(spread, 1e-5)
    axes = _principal_axes(root.T @ _second_moment(queries) @ root)
    queries = queries @ (root @ axes).float()
    keys = keys @ torch.linalg.solve_triangular(root.T, axes, upper=True).float()
    rank = _rank(queries, LOGIT_TOLERANCE)
    return queries[:, :rank], keys[:, :rank]


def _thin_values(tokens: Tensor, weight: Tensor, spread: Tensor) -> tuple[Tensor, Tensor]:
    """The values' coordinates, and the directions that those stand for."""
    weight = weight.double()
    moment = weight @ spread @ weight.T
    axes = _principal_axes(moment)
    values = tokens @ (weight.T @ axes).float()
    rank = _rank(values, VALUE_TOLERANCE * float(moment.trace().abs().sqrt()))
    rank += -(rank + 1) % 4  # with the row of ones, a whole number of the product's steps
    return values[:, :rank], axes[:, :rank].float()


def _rank(rows: Tensor, tolerance: float) -> int:
    """The fewest first columns that leave every row within `tolerance` of itself."""
    tails = rows.square() @ torch.ones(rows.shape[1], rows.shape[1]).tril()
    return max(1, int((tails.amax(0) > tolerance**2).sum()))


def _second_moment(rows: Tensor) -> Tensor:
    return (rows.T @ rows).double().div_(len(rows))


def _principal_axes(moment: Tensor) -> Tensor:
    """Orthonormal columns near the eigenvectors, the strongest first, by steps of the QR algorithm.

    Near is enough, since `_rank` measures what they leave out. `eigh` varies with the number of threads."""
    root, axes = _root(moment, 1e-7), torch.eye(len(moment), dtype=moment.dtype)
    for _ in range(AXIS_STEPS):
        # root = Q upper for an orthogonal Q, and on Q's axes the moment is upper upperᵀ.
        upper = torch.linalg.cholesky(root.T @ root).T
        axes = torch.linalg.solve_triangular(upper, axes @ root, upper=True, left=False)
        root = torch.linalg.cholesky(upper @ upper.T)
    return axes


def _root(moment: Tensor, floor: float) -> Tensor:
    """The Cholesky factor, with `floor` of the trace added in each direction; more, if rounding needs it."""
    if not moment.isfinite().all():
        raise SwathError("attention overflowed; the design's weights are damaged")
    shifted = moment + (floor * moment.trace().abs() + 1e-30) * torch.eye(len(moment), dtype=moment.dtype)
    root, failed = torch.linalg.cholesky_ex(shifted)
    return _root(moment, 100 * floor) if failed else cast(Tensor, root)


def _whole_vectors(size: int) -> int:
    """The next length that PyTorch's threads share without a remainder. A remainder goes through scalar
    code, which rounds differently, and the result would depend on the number of threads."""
    size += -size % _VECTOR
    while size % (_VECTOR * min(torch.get_num_threads(), -(-size // _GRAIN))):
        size += _VECTOR
    return size
