"""Batches of similar length, so that little of the work is padding."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TypeVar

import numpy as np
import torch
from transformers import PreTrainedTokenizerBase

Result = TypeVar("Result")


def length_batches(lengths: Sequence[int] | np.ndarray, budget: int, most: int | None = None) -> list[np.ndarray]:
    """Indices, longest first, in batches of up to `most` items and `budget` padded tokens. A longer one goes alone."""
    order = np.argsort(-np.asarray(lengths, dtype=np.int64), kind="stable")
    batches, start = [], 0
    while start < len(order):
        size = max(1, budget // max(1, int(lengths[order[start]])))
        batches.append(order[start : start + size][:most])
        start += len(batches[-1])
    return batches


def unbatched(batches: Iterable[np.ndarray], results: Iterable[Iterable[Result]]) -> list[Result]:
    """The `results` of each of `batches`, as one list in the items' own order."""
    by_item = dict(zip(chain.from_iterable(batches), chain.from_iterable(results), strict=True))
    return [by_item[index] for index in range(len(by_item))]


def pad(rows: Sequence[Sequence[int] | np.ndarray], value: int = 0) -> tuple[torch.Tensor, torch.Tensor]:
    """Ragged rows as values [rows, longest] and a mask of the same shape, true on real entries."""
    lengths = np.fromiter(map(len, rows), np.int64, len(rows))
    mask = np.arange(lengths.max(initial=0)) < lengths[:, None]
    values = np.full(mask.shape, value, np.int64)
    values[mask] = np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum())
    return torch.from_numpy(values), torch.from_numpy(mask)


def frame(tokenizer: PreTrainedTokenizerBase) -> tuple[list[int], list[int]]:
    """The special tokens that open and close each row."""
    # The tokenizer keeps `split_special_tokens` as state, so it must be what another thread's bags are read with.
    framed = tokenizer("a", return_special_tokens_mask=True, split_special_tokens=True)
    ids, special = framed["input_ids"], framed["special_tokens_mask"]
    return ids[: special.index(0)], ids[len(ids) - special[::-1].index(0) :]
