"""Finding known names in text."""

import logging
import re
from collections.abc import Iterable, Iterator
from itertools import accumulate, compress, count

from hfre.data.io.facts import Name
from hfre.data.spans.words import TOKEN, Folded
from hfre.records import Mention, normalise

log = logging.getLogger(__name__)

MAX_NAME = 64
"""Words and punctuation marks in a name. In Chinese, characters."""

Match = tuple[int, int, list[Name]]
"""A span, and the names that it may be."""

_BLANK_LINE = re.compile(r"\n\s*\n")
_ACRONYM = 4  # letters


class NameMatcher:
    """Finds names on word borders, longest first, whatever their accents or spacing.

    Case is ignored unless it is all that sets a name apart from a common word: "Apple" does not match "apple",
    nor "WHO" "Who", except in a text with no capitals.

    The walk goes word by word through a table of the names' beginnings. Unlike an automaton over characters it
    never looks inside a word, so its time hardly depends on how many names there are.
    """

    def __init__(self, names: Iterable[Name | str]) -> None:
        self._names: dict[str, list[Name] | None] = {}  # None: only the beginning of a name
        too_long = 0
        for name in dict.fromkeys(Name(name) if isinstance(name, str) else name for name in names):
            tokens = TOKEN.findall(Folded(name.text).text)
            too_long += len(tokens) > MAX_NAME
            if 0 < len(tokens) <= MAX_NAME:
                key = tokens[0]
                for token in tokens[1:]:
                    self._names.setdefault(key, None)
                    key = f"{key} {token}"
                if (alike := self._names.get(key)) is None:
                    self._names[key] = [name]
                else:
                    alike.append(name)
        if too_long:
            log.warning(f"{too_long:,} names of over {MAX_NAME} words are not looked for.")

    def find(self, text: str) -> list[Mention]:
        """The mentions in text order. One that may be several entities has no id."""
        mentions = []
        for start, end, names in self.matches(text):
            known = names[0] if len({name.id for name in names}) == 1 else Name("")
            mention = Mention(text[start:end], start, end, known.id, known.type)
            if len(names) == 1 and known.id is None and mention.entity != normalise(known.text):
                mention.id = normalise(known.text)  # or another dash or accent would make it another entity
            mentions.append(mention)
        return mentions

    def matches(self, text: str) -> list[Match]:
        """Spans that do not overlap, in text order. Of two that do, the longer stays."""
        taken, kept = bytearray(len(text)), []
        for match in sorted(self._all_matches(text), key=lambda match: match[0] - match[1]):
            start, end, _ = match
            if not (taken[start] or taken[end - 1]):
                taken[start:end] = b"\1" * (end - start)
                kept.append(match)
        return sorted(kept, key=lambda match: match[0])

    def _all_matches(self, text: str) -> Iterator[Match]:
        folded, table, has_capitals = Folded(text), self._names, not text.islower()
        parts = TOKEN.split(folded.text)  # gaps and tokens by turns
        tokens, ends = parts[1::2], list(accumulate(map(len, parts)))
        for first in compress(count(), map(table.__contains__, tokens)):
            key, last = tokens[first], first
            while key in table:
                if (names := table[key]) and (span := folded.span(ends[2 * first], ends[2 * last + 1])):
                    written = text[span[0] : span[1]]
                    exact = [name for name in names if name.text == written]
                    if not exact and first == last and has_capitals:
                        names = [name for name in names if not _is_common_word(written, name.text)]
                    if names and not _BLANK_LINE.search(written):
                        yield *span, exact or names
                last += 1
                if last == len(tokens):
                    break
                key = f"{key} {tokens[last]}"


def _is_common_word(written: str, name: str) -> bool:
    if name.isupper() and len(name) <= _ACRONYM:
        return not written.isupper()
    return written.islower() and not name.islower()
