"""Muon (Jordan et al., 2024): momentum in which every direction of a matrix takes a step of about the same size."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_QUINTIC = 3.4445, -4.775, 2.0315
_ITERATIONS = 5


def orthogonalised(matrix: Tensor) -> Tensor:
    """`matrix` with all but its tiniest singular values moved near 1, by Newton-Schulz iteration."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    (a, b, c), matrix = _QUINTIC, matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=b, alpha=c), matrix, beta=a)
    return matrix


class Muon(torch.optim.Optimizer):
    """It works in `dtype`. `torch.optim.Muon` always takes bf16, which costs seconds a step on a CPU without it."""

    def __init__(self, matrices: Iterable[Tensor], rate: float, dtype: torch.dtype, momentum: float = 0.9) -> None:
        super().__init__(matrices, {"lr": rate})
        self.dtype, self.momentum = dtype, momentum

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        (group,) = self.param_groups
        for matrix in group["params"]:
            if not self.state[matrix]:
                self.state[matrix]["mean"] = torch.zeros_like(matrix)
            mean = self.state[matrix]["mean"]
            ahead = matrix.grad.lerp(mean.lerp_(matrix.grad, 1 - self.momentum), self.momentum)
            # Scaled so that a rate means what it does for AdamW.
            matrix.sub_(orthogonalised(ahead.to(self.dtype)), alpha=0.2 * max(matrix.shape) ** 0.5 * group["lr"])
