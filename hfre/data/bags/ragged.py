"""Rows of different lengths, held as one flat array and each row's length."""

from collections.abc import Iterator

import numpy as np


def starts_of(sizes: np.ndarray) -> np.ndarray:
    """Where each row begins in the flat array."""
    return np.cumsum(sizes) - sizes


def ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """`arange(start, start + size)` for each row, joined."""
    return np.repeat(starts - starts_of(sizes), sizes) + np.arange(sizes.sum())


def owners(sizes: np.ndarray) -> np.ndarray:
    """The row of each entry of the flat array."""
    return np.repeat(np.arange(len(sizes)), sizes)


def runs(sizes: np.ndarray, budget: int, most: int | None = None) -> Iterator[slice]:
    """Neighbouring rows, at most `most` of them, whose sizes sum to at most `budget`. A larger row goes alone."""
    ends, first = np.cumsum(sizes), 0
    while first < len(sizes):
        fit = int(np.searchsorted(ends, ends[first] - sizes[first] + budget, "right")) - first
        count = max(1, min(fit, most or fit))
        yield slice(first, first + count)
        first += count


def groups(sizes: np.ndarray, budget: int) -> list[tuple[slice, slice]]:
    """The `runs` of bags with `sizes` rows, each with the rows that it holds."""
    bounds = [0, *np.cumsum(sizes).tolist()]
    return [(bags, slice(bounds[bags.start], bounds[bags.stop])) for bags in runs(sizes, budget)]
