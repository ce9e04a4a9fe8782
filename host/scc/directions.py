"""Attention's queries and values on axes that put what matters first, so that the rest can be left out."""

from typing import NamedTuple, cast

import torch
from torch import Tensor

from ...graph.errors import SwathError

# What is left out. Of any query: the root mean square of its logits' errors, in base two.
LOGIT_TOLERANCE = 2.0**-6
# Of any token's value: the error's length, as a share of the values' root mean square length.
VALUE_TOLERANCE = 2.0**-4
AXIS_STEPS = 3


class Ranked(NamedTuple):
    """Rows of coordinates, by rising rank. A row's first `rank` coordinates are within the tolerance."""

    rows: Tensor
    ranks: list[int]
    order: Tensor  # where each row was


def second_moment(rows: Tensor) -> Tensor:
    return (rows.T @ rows).double().div_(len(rows))


def rank_queries(tokens: Tensor, spread: Tensor, weight: Tensor, bias: Tensor) -> tuple[Ranked, Tensor]:
    """The queries, and the matrix that makes keys for them. `tokens` are centred; `spread` is their moment.

    The keys are whitened, so the length that a query loses is the root mean square of its logits' errors."""
    root = _root(spread, 1e-5)
    weight, bias = root.T @ weight.double(), root.T @ bias.double()
    axes = _principal_axes(weight @ spread @ weight.T + bias.outer(bias))
    queries = torch.addmm((bias @ axes).float(), tokens, (weight.T @ axes).float())
    return _ranked(queries, LOGIT_TOLERANCE), _divide(axes.T, root).T.float()


def rank_values(tokens: Tensor, spread: Tensor, weight: Tensor) -> tuple[Ranked, Tensor]:
    """The values, and as columns the directions that their coordinates stand for."""
    weight = weight.double()
    moment = weight @ spread @ weight.T
    axes, length = _principal_axes(moment), float(moment.trace().abs().sqrt())
    return _ranked(tokens @ (weight.T @ axes).float(), VALUE_TOLERANCE * length), axes.float()


def _ranked(rows: Tensor, tolerance: float) -> Ranked:
    tails = rows.square() @ torch.ones(rows.shape[1], rows.shape[1]).tril()
    ranks, order = tails.gt_(tolerance**2).sum(1).int().sort(stable=True)
    return Ranked(rows.index_select(0, order), ranks.tolist(), order)


def _principal_axes(moment: Tensor) -> Tensor:
    """Orthonormal columns near the eigenvectors, the strongest first, by steps of the QR algorithm.

    Near is enough, since `_ranked` measures what they leave out. `eigh` varies with the number of threads."""
    axes = torch.eye(len(moment), dtype=moment.dtype)
    root = _root(moment, 1e-7)
    for _ in range(AXIS_STEPS):
        # root = Q lowerᵀ for an orthogonal Q, and on Q's axes the moment is lowerᵀ lower.
        lower = torch.linalg.cholesky(root.T @ root)
        axes = _divide(axes @ root, lower.T, upper=True)
        root = torch.linalg.cholesky(lower.T @ lower)
    return axes


def _divide(matrix: Tensor, triangle: Tensor, *, upper: bool = False) -> Tensor:
    return cast(Tensor, torch.linalg.solve_triangular(triangle, matrix, upper=upper, left=False))


def _root(moment: Tensor, floor: float) -> Tensor:
    """The Cholesky factor, with `floor` of the trace added in each direction; more, if rounding needs it."""
    if not moment.isfinite().all():
        raise SwathError("attention overflowed; the design's weights are damaged")
    shifted = moment + (floor * moment.trace().abs() + 1e-30) * torch.eye(len(moment), dtype=moment.dtype)
    root, failed = torch.linalg.cholesky_ex(shifted)
    return _root(moment, 100 * floor) if failed else cast(Tensor, root)
