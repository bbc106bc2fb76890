"""Checked mentions: from character offsets, from token positions, or from a name alone."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from hfre.data.io.tally import BadRow, Tally
from hfre.data.io.values import checked_text, label, relation_name, shown, whole_number
from hfre.data.spans.words import Folded, fold, on_borders
from hfre.records import Mention, Span, Triple


def at_characters(text: str, start: Any, end: Any, tally: Tally, id: Any = None, type: Any = None) -> Mention:
    """The mention at half-open character offsets, less any space at its edges."""
    start, end = whole_number(start), whole_number(end)
    if not 0 <= start < end <= len(text):
        raise BadRow(
            f"the span ({start}, {end}) is empty or outside a text of {len(text)} characters. "
            "Count characters from 0, with the end excluded."
        )
    name = text[start:end]
    if name != (trimmed := name.strip()):
        if not trimmed:
            raise BadRow(f"the span ({start}, {end}) holds only space. Point its characters at the name.")
        tally.note("spans trimmed of space at the edge")
        start, name = start + name.index(trimmed), trimmed
    return Mention(name, start, start + len(name), label(id), label(type))


@lru_cache(maxsize=1)
def _wide_characters(text: str) -> list[int]:
    """Where those that count as two stand, in that way of counting."""
    return [found.start() + before for before, found in enumerate(re.finditer("[\U00010000-\U0010ffff]", text))]


def from_utf16(text: str, offset: int) -> int:
    return offset - bisect_left(_wide_characters(text), offset - 1)


def at_utf16(text: str, start: Any, end: Any, name: str | None) -> Span:
    """Offsets from a browser tool, which count an emoji as two, as character offsets when `name` shows they do."""
    start, end = whole_number(start), whole_number(end)
    if name is not None and text[start:end] != name:
        shifted = from_utf16(text, start)
        if text.startswith(name, shifted):
            return shifted, shifted + len(name)
        if fold(text[start:end]) != fold(name.replace("\\n", " ")):
            raise BadRow(mismatch(text, start, end, name))
    return start, end


def mismatch(text: str, start: int, end: int, name: str) -> str:
    return (
        f"characters ({start}, {end}) hold {shown(text[start:end])}, not {shown(name)}. "
        "Count characters from 0, with the end excluded."
    )


class Tokens:
    """A tokenised sentence, joined with single spaces."""

    __slots__ = ("text", "tokens")

    def __init__(self, tokens: Sequence[str]) -> None:
        if isinstance(tokens, str):
            raise BadRow("the tokens are one string. Give a list of strings.")
        self.tokens, self.text = tokens, checked_text(" ".join(tokens))

    def mention(self, start: Any, end: Any, tally: Tally, id: Any = None, type: Any = None) -> Mention:
        """The mention at half-open token positions."""
        start, end, tokens = whole_number(start), whole_number(end), self.tokens
        if not 0 <= start < end <= len(tokens):
            raise BadRow(
                f"the token span ({start}, {end}) is empty or outside a row of {len(tokens)} tokens. "
                "This format counts tokens from 0, not characters."
            )
        first = len("".join(tokens[:start])) + start
        return at_characters(self.text, first, first + len(" ".join(tokens[start:end])), tally, id, type)


def _starts(text: str, name: str) -> Iterator[int]:
    start = text.find(name)
    while start >= 0:
        yield start
        start = text.find(name, start + 1)


_folded_text = lru_cache(maxsize=1)(Folded)  # a record's names are looked for one after another


def occurrences(text: str, name: str, tally: Tally) -> list[Span]:
    """Where a name stands on word borders: as written, or else in another case, accent or spacing."""
    if not (name := name.strip()):
        raise BadRow("a head or tail is empty. Give both, as they are written in the text.")
    if spans := [(at, at + len(name)) for at in _starts(text, name) if on_borders(text, at, at + len(name))]:
        return spans
    folded, key = _folded_text(text), fold(name)
    if key:
        spans = [span for start in _starts(folded.text, key) if (span := folded.span(start, start + len(key)))]
    if not spans:
        raise BadRow(f"{shown(name)} is not in the text as whole words. Write it as the text does, or give offsets.")
    tally.note("names found in another case, accent or spacing")
    return spans


def nearest(heads: list[Span], tails: list[Span]) -> tuple[Span, Span] | None:
    """The closest head and tail that do not overlap. Both lists are in text order."""
    if len(heads) == 1 == len(tails):
        return (heads[0], tails[0]) if heads[0][1] <= tails[0][0] or tails[0][1] <= heads[0][0] else None
    pairs = []
    for head in heads:
        if (index := bisect_left(tails, (head[1], 0))) < len(tails):
            pairs.append((tails[index][0] - head[1], head, tails[index]))
    for tail in tails:
        if (index := bisect_left(heads, (tail[1], 0))) < len(heads):
            pairs.append((heads[index][0] - tail[1], heads[index], tail))
    return min(pairs)[1:] if pairs else None


def closest_pair(heads: list[Span], tails: list[Span], tally: Tally) -> tuple[Span, Span]:
    """The nearest pair that does not overlap, or else a nested one."""
    if len(heads) == 1 == len(tails):
        return heads[0], tails[0]
    tally.note("pairs with a repeated name, placed where the two are closest")
    return nearest(heads, tails) or (heads[0], tails[0])


def by_names(text: str, head: str, tail: str, tally: Tally) -> tuple[Mention, Mention]:
    """Locate a pair from its names."""
    (a, b), (c, d) = closest_pair(occurrences(text, head, tally), occurrences(text, tail, tally), tally)
    return Mention(text[a:b], a, b), Mention(text[c:d], c, d)


def linked(entities: Mapping[Any, Mention], head: Any, relation: Any, tail: Any, tally: Tally) -> Triple:
    """The triple between two of a row's entities, given by their keys."""
    for key in (head, tail):
        if key not in entities:
            raise BadRow(
                f"a relation points to entity {shown(key)}, which is not listed. Add it, or remove the relation."
            )
    return Triple(entities[head], relation_name(relation, tally), entities[tail])
