"""Reductions over groups of neighbouring rows, such as the sentences of a bag, without a loop or padding."""

from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional


class _SegmentMax(torch.autograd.Function):
    """`scatter_reduce` with a backward pass that is several times as fast as its own on a CPU."""

    @staticmethod
    def forward(context: Any, values: Tensor, owners: Tensor, count: int) -> Tensor:
        index = owners[:, None].expand_as(values)
        maxima = values.new_zeros(count, values.shape[1]).scatter_reduce_(0, index, values, "amax", include_self=False)
        context.save_for_backward(values, owners, maxima)
        return maxima

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        values, owners, maxima = context.saved_tensors
        winners = maxima.index_select(0, owners).eq_(values)
        ties = torch.zeros_like(maxima).scatter_add_(0, owners[:, None].expand_as(values), winners)
        return winners.mul_((gradient / ties.clamp_(min=1)).index_select(0, owners)), None, None


def segment_max(values: Tensor, owners: Tensor, count: int) -> Tensor:
    """The maxima [count, width] of `values` [rows, width] by `owners` [rows]. A group with no row is zero."""
    return _SegmentMax.apply(values, owners, count)


@dataclass
class Segments:
    """Groups of `sizes` [groups] neighbouring rows, none empty. `owners` [rows] is each row's group."""

    sizes: Tensor
    owners: Tensor

    @classmethod
    def of(cls, sizes: Tensor, rows: int) -> Self:
        return cls(sizes, torch.repeat_interleave(sizes, output_size=rows))

    def sum(self, values: Tensor) -> Tensor:
        """[rows, width] to [groups, width]"""
        return values.new_zeros(len(self.sizes), values.shape[1]).index_add(0, self.owners, values)

    def max(self, values: Tensor) -> Tensor:
        """[rows, width] to [groups, width]"""
        return segment_max(values, self.owners, len(self.sizes))

    def spread(self, values: Tensor) -> Tensor:
        """[groups, ...] to [rows, ...]"""
        return values.index_select(0, self.owners)

    def softmax(self, scores: Tensor) -> Tensor:
        """Weights [rows, width] that sum to 1 down each column of each group."""
        powers = (scores - self.spread(self.max(scores.detach()))).exp()
        return powers / self.spread(self.sum(powers))

    def hardmax(self, scores: Tensor) -> Tensor:
        """Like `softmax`, with all the weight on the highest score. Equal scores share it."""
        best = (scores == self.spread(self.max(scores.detach()))).to(scores.dtype)
        return best / self.spread(self.sum(best))

    def mix(self, values: Tensor, weights: Tensor) -> Tensor:
        """Weighted sums [groups, queries, width] of `values` [rows, width], one for each column of `weights`."""
        rows, queries = weights.shape
        numbers = torch.arange(max(rows, queries), device=values.device)
        offsets = (rows * numbers[:queries, None] + self.sizes.cumsum(0) - self.sizes).flatten()
        sums = functional.embedding_bag(
            numbers[:rows].repeat(queries), values, offsets, mode="sum", per_sample_weights=weights.T.flatten()
        )
        return sums.unflatten(0, (queries, -1)).transpose(0, 1)
