"""Text as words, and words as an encoder's pieces.

Each word is tokenised alone, so spacing round punctuation never changes what the encoder sees.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain

import regex
import torch
from transformers import PreTrainedTokenizerBase

from hfre.errors import InputError
from hfre.processing.batching import frame, pad
from hfre.records import Mention, Triple

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# A run of 30 letters is a word, so that no single word outgrows a window.
_LETTER = rf"[[\p{{L}}\p{{N}}\p{{M}}]--{_UNSPACED}]"
WORD = regex.compile(rf"{_LETTER}{{1,30}}|[\p{{P}}\p{{S}}]|{_UNSPACED}\p{{M}}{{0,8}}", regex.VERSION1)
_PLAIN_QUOTES = str.maketrans("“”„‘’", '"""\'\'')
_FULL_STOPS = frozenset(".!?。！？")
_CACHED_WORDS = 200_000

SHAPES = 5
"""Punctuation and pieces that start no word, then lower case, capitalised, upper case, and digits."""


def _shape(word: str) -> int:
    if not word[0].isalnum():
        return 0
    if word[0].isdigit():
        return 4
    return 1 if not word[0].isupper() else 3 if len(word) > 1 and word.isupper() else 2


@dataclass(slots=True)
class Words:
    """A run of words of `text`, with their character offsets, pieces and shapes."""

    text: str
    starts: Sequence[int]
    ends: Sequence[int]
    pieces: Sequence[list[int]]
    shapes: Sequence[int]

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, part: slice) -> "Words":
        return Words(self.text, self.starts[part], self.ends[part], self.pieces[part], self.shapes[part])

    @property
    def piece_count(self) -> int:
        return sum(map(len, self.pieces))

    def holds(self, mention: Mention) -> bool:
        """Whether the mention touches one of these words, and no word outside them."""
        first, last = self.span(mention)
        before, after = (mention.start, self.starts[0]), (self.ends[-1], mention.end)
        return first <= last and not any(a < b and WORD.search(self.text, a, b) for a, b in (before, after))

    def span(self, mention: Mention) -> tuple[int, int]:
        """The first and the last word that a mention touches."""
        return bisect_right(self.ends, mention.start), bisect_left(self.starts, mention.end) - 1

    def pair(self, triple: Triple) -> tuple[int, int, int, int]:
        return *self.span(triple.head), *self.span(triple.tail)

    def mention(self, first: int, last: int) -> Mention:
        start, end = self.starts[first], self.ends[last]
        return Mention(self.text[start:end], start, end)

    def windows(self, size: int) -> Iterator["Words"]:
        """Runs of at most `size` pieces that cover the words, each overlapping half of the one before."""
        offsets = [0, *accumulate(map(len, self.pieces))]
        first = stop = 0
        while stop < len(self):
            stop = max(first + 1, bisect_right(offsets, offsets[first] + size) - 1)
            yield self[first:stop]
            first = (first + stop + 1) // 2

    def lost_sentences(self, size: int) -> Iterator["Words"]:
        """In a text of over `size` pieces, a short run from each capital that follows many lower-case words.

        A sentence may begin there whose opening was not marked.
        """
        if self.piece_count > size:
            for found in regex.finditer(b"(?<=\\x01{8})[\\x02\\x03]", bytes(self.shapes)):
                yield next(self[found.start() : found.start() + 30].windows(size))

    def around(self, triple: Triple, size: int, limit: int) -> "Words":
        """The words of a triple, with context up to `size` pieces. The triple itself may take `limit`."""
        head_first, head_last, tail_first, tail_last = self.pair(triple)
        names = f"{triple.head.text[:40]!r} and {triple.tail.text[:40]!r} in {self.text[:40]!r}"
        if head_first > head_last or tail_first > tail_last:
            raise InputError(f"One of {names} holds no word. Correct its offsets.")
        first, stop = min(head_first, tail_first), max(head_last, tail_last) + 1
        offsets = [0, *accumulate(map(len, self.pieces))]
        needed = offsets[stop] - offsets[first]
        if needed > limit:
            raise InputError(f"{names} lie {needed} word pieces apart, over the encoder's {limit}. Shorten the text.")
        left = max(0, min(offsets[first] - max(0, size - needed) // 2, offsets[-1] - size))
        first = min(first, bisect_left(offsets, left))
        return self[first : max(stop, bisect_right(offsets, offsets[first] + size) - 1)]


class WordEncoder:
    def __init__(self, tokenizer: PreTrainedTokenizerBase) -> None:
        self.tokenizer = tokenizer
        self._known: dict[str, tuple[list[int], int]] = {}
        self._space = tokenizer.backend_tokenizer.token_to_id("▁")
        self._full_stop = self._tokenise(["."])[0]
        self._opening, self._closing = frame(tokenizer)
        self.overhead = len(self._opening + self._full_stop + self._closing)
        """The most pieces that `collate` adds to a run of words."""

    def _tokenise(self, words: list[str]) -> list[list[int]]:
        spaced = [" " + word.translate(_PLAIN_QUOTES) for word in words]
        rows = self.tokenizer(spaced, add_special_tokens=False, return_attention_mask=False)["input_ids"]
        # SentencePiece puts a bare space before a word that never follows one. The word's vector is its first piece's.
        rows = [row[1:] if row[:1] == [self._space] else row for row in rows]
        return [row or [self.tokenizer.unk_token_id] for row in rows]

    def split(self, texts: Sequence[str]) -> list[Words]:
        matches = [list(WORD.finditer(text)) for text in texts]
        words = [[match[0] for match in found] for found in matches]
        if len(self._known) > _CACHED_WORDS:
            self._known.clear()
        if new := list(set(chain.from_iterable(words)).difference(self._known)):
            self._known.update(zip(new, zip(self._tokenise(new), map(_shape, new), strict=True), strict=True))
        result = []
        for text, found, names in zip(texts, matches, words, strict=True):
            starts, ends = zip(*[match.span() for match in found], strict=True) if found else ((), ())
            pieces, shapes = zip(*map(self._known.__getitem__, names), strict=True) if found else ((), ())
            result.append(Words(text, starts, ends, pieces, shapes))
        return result

    def collate(self, rows: Sequence[Words]) -> dict[str, torch.Tensor]:
        """`input_ids`, `attention_mask`, `shape_ids` [rows, pieces]; `word_index`, `word_mask` [rows, words].

        A row that lacks a full stop is given one, so that it reads like the same row with it.
        """
        ids, firsts = [], []
        for words in rows:
            stop = [] if words.text[words.starts[-1]] in _FULL_STOPS else self._full_stop
            ids.append([*self._opening, *chain.from_iterable(words.pieces), *stop, *self._closing])
            firsts.append(list(accumulate(map(len, words.pieces[:-1]), initial=len(self._opening))))
        input_ids, attention_mask = pad(ids, self.tokenizer.pad_token_id or 0)
        word_index, word_mask = pad(firsts)
        shapes, _ = pad([words.shapes for words in rows])
        return {
            "input_ids": input_ids,
            "attention_mask": attention_mask,
            "shape_ids": torch.zeros_like(input_ids).scatter_add_(1, word_index, shapes),
            "word_index": word_index,
            "word_mask": word_mask,
        }
