"""Batches of similar length, so that little of the work is padding."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch


def length_batches(lengths: Sequence[int] | np.ndarray, budget: int) -> list[np.ndarray]:
    """Indices, longest first, cut into batches of at most `budget` padded tokens. A longer item goes alone."""
    order = np.argsort(-np.asarray(lengths, dtype=np.int64), kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, budget // max(1, int(lengths[order[start]])))
        batches.append(order[start : start + size])
        start += size
    return batches


def pad(rows: Sequence[Sequence[int] | np.ndarray], value: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    """Ragged rows as values [rows, longest] and a mask of the same shape, true on real entries."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
    values = np.full(mask.shape, value, np.int64)
    values[mask] = np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum())
    return torch.from_numpy(values), torch.from_numpy(mask)
