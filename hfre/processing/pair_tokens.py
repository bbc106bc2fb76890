"""Instances as token ids, with the place of the head and the tail among them."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, count
from typing import Self

import numpy as np
from transformers import PreTrainedTokenizerBase

from hfre.data.bags.ragged import owners, ranges, runs, starts_of
from hfre.data.bags.table import Instance

CHARACTERS_PER_TOKEN = 32  # more than any text averages, so no token that fits the encoder lies further away
WORDS_PER_CALL = 512


@dataclass
class PairTokens:
    ids: np.ndarray
    """Row after row."""
    lengths: np.ndarray
    """[rows]"""
    spans: np.ndarray
    """[rows, 4]: the head's start and end, then the tail's, in tokens of the row."""
    shortened: int = 0
    """How many rows were too long, and lost context."""

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(self.lengths)

    def take(self, rows: np.ndarray | slice) -> Self:
        lengths = self.lengths[rows]
        return type(self)(self.ids[ranges(self.starts[rows], lengths)], lengths, self.spans[rows])

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        ids, lengths, spans = map(np.concatenate, zip(*((p.ids, p.lengths, p.spans) for p in parts), strict=True))
        return cls(ids, lengths, spans, sum(part.shortened for part in parts))


def split_words(text: str) -> list[str]:
    """The corpora of distant supervision join the words of a name with underscores."""
    return text.replace("_", " ").split()


def tokenize_pairs(tokenizer: PreTrainedTokenizerBase, instances: Sequence[Instance], max_length: int) -> PairTokens:
    """At most `max_length` tokens a row, without special tokens. No token straddles an entity's border."""
    borders = np.array([instance[1:5] for instance in instances]).reshape(-1, 4)
    reach, parts = CHARACTERS_PER_TOKEN * max_length, list[str]()
    for instance, (a, b, c, d) in zip(instances, np.sort(borders).tolist(), strict=True):
        text = instance.text
        middle = text[b:c] if c - b <= 2 * reach else f"{text[b : b + reach]} {text[c - reach : c]}"
        parts += (text[max(0, a - reach) : a], text[a:b], middle, text[c:d], text[d : d + reach])
    ids, sizes = _tokenize_parts(tokenizer, parts)
    sizes = sizes.reshape(-1, 5)
    ids, kept = _shorten(ids, sizes, max_length)
    ranks = (borders[:, None, :] < borders[:, :, None]).sum(2)
    spans = np.take_along_axis(kept.cumsum(1), ranks, 1)
    return PairTokens(ids, kept.sum(1), spans, int((sizes.sum(1) > max_length).sum()))


def _tokenize_parts(tokenizer: PreTrainedTokenizerBase, parts: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """The ids of all `parts`, and how many each has. The tokenizer, which is the slow step, sees each word once."""
    numbers = defaultdict[str, int](count().__next__)
    part_ends, words = [], list[int]()
    for part in parts:
        words += map(numbers.__getitem__, split_words(part))
        part_ends.append(len(words))

    # With a space before it, a word gets its mid-sentence pieces from a byte-level tokenizer.
    distinct = [f" {word}" for word in numbers]
    groups = [distinct[start : start + WORDS_PER_CALL] for start in range(0, len(distinct), WORDS_PER_CALL)] or [[" "]]
    encoded = tokenizer(
        groups, is_split_into_words=True, add_special_tokens=False, split_special_tokens=True, verbose=False
    )
    pieces = np.fromiter(chain.from_iterable(encoded["input_ids"]), np.int32)
    counts = [np.bincount(np.array(encoded.word_ids(i), int), minlength=len(group)) for i, group in enumerate(groups)]
    piece_counts, order = np.concatenate(counts), np.array(words, int)
    sizes = piece_counts[order]
    token_ends = np.concatenate([[0], sizes.cumsum()])[part_ends]
    return pieces[ranges(starts_of(piece_counts)[order], sizes)], np.diff(token_ends, prepend=0)


def _shorten(ids: np.ndarray, sizes: np.ndarray, limit: int) -> tuple[np.ndarray, np.ndarray]:
    """Cut far context first, then the centre of the middle, and an entity only if it would crowd out the other.

    `sizes` [rows, 5] counts the tokens before, in, between, in and after the entities. Returns the same for the rest.
    """
    before, first, middle, second, after = sizes.T
    share = np.where(first + middle + second > limit, limit // 3, limit)
    first, second = first.clip(max=share), second.clip(max=share)
    middle = middle.clip(max=limit - first - second)
    spare = limit - first - middle - second
    before = before.clip(max=np.maximum(spare // 2, spare - after))
    after = after.clip(max=spare - before)

    starts, half = starts_of(sizes.ravel()).reshape(-1, 5).T, middle // 2
    stretches = [
        (starts[1] - before, before + first),
        (starts[2], middle - half),
        (starts[3] - half, half + second),
        (starts[4], after),
    ]
    kept_starts, kept_sizes = np.array(stretches).transpose(1, 2, 0).reshape(2, -1)
    return ids[ranges(kept_starts, kept_sizes)], np.stack([before, first, middle, second, after], 1)


def add_markers(tokens: PairTokens, markers: list[int], prefix: list[int], suffix: list[int]) -> PairTokens:
    """Put the four `markers` at the four `spans`, and special tokens round each row. The spans become the markers'."""
    spans, rows = tokens.spans, len(tokens.lengths)
    # At one place, an entity closes before another opens, the longer opens first, and the later opened closes first.
    opens = np.broadcast_to([1, 0, 1, 0], spans.shape)
    order = np.lexsort([np.broadcast_to([0, 1, 1, 0], spans.shape), -spans[:, [1, 0, 3, 2]], opens, spans])
    places = spans + order.argsort(1) + len(prefix)
    lengths = tokens.lengths + len(prefix) + 4 + len(suffix)
    frame = [np.tile(np.arange(len(prefix)), (rows, 1)), places, lengths[:, None] + np.arange(-len(suffix), 0)]
    ids = np.full(lengths.sum(), -1, np.int32)
    ids[starts_of(lengths)[:, None] + np.hstack(frame)] = [*prefix, *markers, *suffix]
    ids[ids < 0] = tokens.ids
    return PairTokens(ids, lengths, places, tokens.shortened)


def join_passages(
    tokens: PairTokens, sizes: np.ndarray, limit: int, shuffle: bool = False
) -> tuple[PairTokens, np.ndarray]:
    """Each bag's distinct rows, joined into passages of at most `limit` tokens. Returns how many each bag has, too.

    Unless shuffled, the rows are sorted by their ids, so that the order in which they came does not matter.
    """
    contents = (row.tobytes() for row in np.split(tokens.ids.astype(">i4"), tokens.starts[1:]))
    distinct = dict(zip(zip(owners(sizes).tolist(), contents, strict=True), count()))
    order = np.array([distinct[key] for key in sorted(distinct)])
    bags = owners(sizes)[order]
    if shuffle:
        order = order[np.lexsort([np.random.random(len(order)), bags])]
    tokens = tokens.take(order)
    # A row too long for any passage stands between two bags, so that no passage spans them.
    fenced = np.insert(tokens.lengths, np.flatnonzero(np.diff(bags)) + 1, limit + 1)
    row_at = np.cumsum(fenced <= limit) - 1
    firsts = row_at[[run.start for run in runs(fenced, limit) if fenced[run.start] <= limit]]
    passages = PairTokens(tokens.ids, np.add.reduceat(tokens.lengths, firsts), tokens.spans[firsts])
    return passages, np.bincount(bags[firsts])
