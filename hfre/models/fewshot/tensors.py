"""What passes between the encoder and a method's head.

A pair is four word indices: the first and last word of the head, then of the tail.
"""

from typing import NamedTuple

import torch
from torch import Tensor

IMPOSSIBLE = -1e4
"""The logit of what must not be chosen. It is finite, so that a fully masked row gives no NaN."""


class Sentences(NamedTuple):
    words: Tensor
    """[batch, words, hidden]"""
    mask: Tensor
    """[batch, words]"""
    summary: Tensor
    """[batch, hidden], the state of the opening token."""

    def at(self, index: Tensor) -> Tensor:
        """The words [batch, ..., hidden] at `index` [batch, ...]."""
        return take(self.words, index)


class Support(NamedTuple):
    """What a head keeps of the examples. The first dimension is the batch, or 1 when all sentences share it."""

    vectors: Tensor
    """[batch, relations, slots, size]"""
    counts: Tensor
    """[batch, relations, slots], the number of examples behind each vector."""


class Candidates(NamedTuple):
    logits: Tensor
    """[batch, candidates, relations]"""
    pairs: Tensor
    """[batch, candidates, 4]. A role that was not found is -1."""
    loss: Tensor | None = None


def take(values: Tensor, index: Tensor) -> Tensor:
    """`values[b, index[b, ...]]` for each row b: [batch, n, size] and [batch, ...] give [batch, ..., size]."""
    batch, n, size = values.shape
    flat = index.reshape(batch, -1) + n * torch.arange(batch, device=index.device)[:, None]
    return values.reshape(-1, size).index_select(0, flat.flatten()).view(*index.shape, size)
