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

    examples: Tensor
    """[batch, relations, slots, size]"""
    mask: Tensor
    """[batch, relations, slots], the slots that hold an example."""
    means: Tensor
    """[batch, relations, size], over all the examples, even where the slots hold only some."""
    counts: Tensor
    """[batch, relations, 1], the number of examples behind each mean."""

    @classmethod
    def of(cls, examples: Tensor, mask: Tensor) -> "Support":
        counts = mask.sum(-1, keepdim=True).float()
        with torch.autocast(examples.device.type, enabled=False):
            return cls(examples, mask, torch.einsum("brk,brkd->brd", mask / counts.clamp(min=1), examples), counts)


class Candidates(NamedTuple):
    logits: Tensor
    """[batch, candidates, relations]"""
    pairs: Tensor
    """[batch, candidates, 4]. A role that was not found is -1."""
    loss: Tensor | None = None
    clues: Tensor | None = None
    """[batch, candidates, relations, clue], where the logits are a blend of them."""


def take(values: Tensor, index: Tensor) -> Tensor:
    """`values[b, index[b, ...]]` for each row b: [batch, n, size] and [batch, ...] give [batch, ..., size]."""
    batch, n, size = values.shape
    flat = index.reshape(batch, -1) + n * torch.arange(batch, device=index.device)[:, None]
    return values.reshape(-1, size).index_select(0, flat.flatten()).view(*index.shape, size)


def at_places(values: Tensor, places: Tensor) -> Tensor:
    """[batch, pairs, n, size]: for each of a pair's n `places`, its own entry of `values` [batch, words, n, size]."""
    n = places.shape[-1]
    return take(values.flatten(1, 2), places * n + torch.arange(n, device=places.device))
