"""Word borders, and the loose spelling under which a name is looked for in a text."""

import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

# Scripts that set no space around a name: Thai to Myanmar, Khmer, Chinese, kana, and Hangul with its particles.
_UNSPACED_RANGES = "\u0e00-\u11ff\u1780-\u17ff\u2e80-\u9fff\uac00-\ud7ff\uf900-\ufaff\uff66-\uff9f\U00020000-\U0003ffff"
_UNSPACED = re.compile(f"[{_UNSPACED_RANGES}]")
TOKEN = re.compile(rf"([^\W{_UNSPACED_RANGES}]+|\S)")
"""A word, or one character of punctuation or of a script without spaces."""
_PLAIN = str.maketrans("‘’ʼ“”‐‑–—_", "'''\"\"---- ")
_IN_NUMBER = re.compile(r"(?<=\d[.,])\d|(?<=\d)[.,]\d")
_UNUSUAL = re.compile(r"[^ -~\u4e00-\u9fff]+| {2,}")


@cache
def joins_words(character: str) -> bool:
    """Whether two such characters side by side are inside one word."""
    in_word = character.isalnum() or character == "_" or unicodedata.category(character) in ("Mn", "Mc")
    return in_word and not _UNSPACED.match(character)


def on_borders(text: str, start: int, end: int) -> bool:
    """Whether the span neither starts nor ends inside a word, or inside a number such as 3,500.7."""
    if start and joins_words(text[start - 1]) and joins_words(text[start]):
        return False
    if end < len(text) and joins_words(text[end]) and joins_words(text[end - 1]):
        return False
    return not (_IN_NUMBER.match(text, start) or _IN_NUMBER.match(text, end))


@cache
def _fold_character(character: str) -> str:
    if character.isspace():
        return " "
    if unicodedata.category(character) in ("Cf", "Cc"):
        return ""
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character.translate(_PLAIN)).casefold())
    return unicodedata.normalize("NFC", "".join(part for part in parts if not "\u0300" <= part <= "\u036f"))


class Folded:
    """A text without case, accents, invisible characters, underscores or runs of space, and the way back to it."""

    __slots__ = ("_folded_at", "_original_at", "text")

    def __init__(self, original: str) -> None:
        # Offsets move in step between the recorded points. -1 marks the inside of one original character.
        self._folded_at, self._original_at = [0], [0]
        original = original.replace("_", " ").replace("\n", " ")
        if original.isascii() and original.isprintable() and "  " not in original:
            self.text = original.lower()
            return
        pieces, done, length, last = [], 0, 0, ""
        for match in _UNUSUAL.finditer(original):
            plain = original[done : match.start()]
            if plain.startswith(" ") and last == " ":
                plain = plain[1:]
                self._mark(length, done + 1)
            pieces.append(plain.lower())
            length, last = length + len(plain), plain[-1:] or last
            for done, character in enumerate(match[0], match.start() + 1):
                piece = _fold_character(character)
                if piece == " " == last:
                    piece = ""
                pieces.append(piece)
                if len(piece) > 1:
                    self._mark(length + 1, -1)
                length, last = length + len(piece), piece[-1:] or last
                if len(piece) != 1:
                    self._mark(length, done)
        if original.startswith(" ", done) and last == " ":
            done += 1
            self._mark(length, done)
        self.text = "".join(pieces) + original[done:].lower()

    def _mark(self, folded: int, original: int) -> None:
        self._folded_at.append(folded)
        self._original_at.append(original)

    def _original(self, offset: int) -> int:
        point = bisect_right(self._folded_at, offset) - 1
        return -1 if self._original_at[point] < 0 else self._original_at[point] + offset - self._folded_at[point]

    def span(self, start: int, end: int) -> tuple[int, int] | None:
        """The original span of a folded one, or None if it cuts a word or a character."""
        if not on_borders(self.text, start, end):
            return None
        if len(self._folded_at) > 1:
            start, end = self._original(start), self._original(end)
        return None if start < 0 or end < 0 else (start, end)


def fold(name: str) -> str:
    return Folded(name).text.strip()


def accented_spellings(names: Iterable[str]) -> dict[str, str]:
    """As from malmo to malmö: a name typed without accents is the one that has them, if only one does."""
    spellings = defaultdict(set)
    for name in names:
        if not name.isascii():
            spellings[fold(name)].add(name)
    return {plain: min(found) for plain, found in spellings.items() if len(found) == 1}
