"""The optimizers: Muon for the hidden layers' matrices, and AdamW for the rest."""

from typing import Any

import torch
from torch import Tensor, nn

WEIGHT_DECAY = 0.05
MOMENTUM = 0.9

_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)  # the published quintic, tuned to converge in five steps
_THINNEST = 16  # below this, a matrix has too few directions to balance


class Muon(torch.optim.Optimizer):
    """Momentum whose update is made nearly orthogonal, then scaled to the size of AdamW's.

    PyTorch's own takes no convolution filters, and works in bfloat16, which most CPUs emulate slowly.
    """

    def __init__(self, matrices: list[nn.Parameter]) -> None:
        super().__init__(matrices, {"lr": 0.0})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 1 - MOMENTUM)
            update = _orthogonalise(weight.grad.lerp(momentum, MOMENTUM).flatten(1))
            weight.mul_(1 - group["lr"] * WEIGHT_DECAY)
            weight.sub_(update.reshape(weight.shape), alpha=group["lr"] * 0.2 * max(update.shape) ** 0.5)


def create_optimizers(model: nn.Module, outputs: set[nn.Parameter]) -> list[torch.optim.Optimizer]:
    """`outputs` are the last layers' weights, whose rows are not interchangeable directions."""
    trained = [parameter for parameter in model.parameters() if parameter.requires_grad]
    hidden = [
        p for p in trained if p.ndim > 1 and min(len(p), p[0].numel()) >= _THINNEST and p not in outputs
    ]
    rest = set(trained) - set(hidden)
    adamw = torch.optim.AdamW([p for p in trained if p in rest], weight_decay=0.0, betas=(0.9, 0.99))
    return [Muon(hidden), adamw]


def _orthogonalise(matrix: Tensor) -> Tensor:
    if matrix.shape[0] > matrix.shape[1]:
        return _orthogonalise(matrix.T).T
    a, b, c = _NEWTON_SCHULZ
    x: Tensor = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x
