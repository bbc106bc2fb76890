"""Cutting a document into sentences."""

import re

import sentencex

MAX_SENTENCE = 2000
"""Characters. A longer run with no sentence end is cut at a line end or a space."""

_WINDOW = 2 * MAX_SENTENCE  # the splitter takes quadratic time on long paragraphs
_BLOCK = re.compile(
    r"""\n(?: [ \t]*\r?\n                                  # a blank line
           | (?=[ \t]*(?:[-*•#]{1,6}|\d{1,3}[.)])\ [A-Z])     # a list item or a heading follows
           | (?<=[^\n]{160}\n)(?![a-z])                      # too long a line to have been wrapped
           | (?<=\ [.!?]\n) | (?<=[.!?]\ ''\n)                # a line of tokens ends
    )""",
    re.VERBOSE,
)

# The splitter never cuts between two quotes or brackets, and one stray mark can join a page. It is shown neither,
# nor the common words that it takes for abbreviations.
_MISLEADING = re.compile(r"""[\r\n"'“”‘’«»()\[\]{}「」『』（）\ud800-\udfff]""")
_WHOLE_WORDS = re.compile(r"(?:['’]s|\b(?:[Mm]ay|no|me|art|ill|Fed|Ken|Yahoo))(?=\s?\.\W+[A-Z])")
_SHORT_FORMS = re.compile(r"\b(Ms|Pte|Pty|Sdn|Ste)\.")  # that it does not know
_CLOSERS = re.compile(r"""(?:["'”’»)\]」』）]| '')*""")
_GOES_ON = re.compile(
    r"""\s*(?:[,;:]|--|$)
      | (?<=["'”’)])\ [a-z]
      | (?<=\b[A-Z][a-z]{2}\.)\ [a-z]+\b    # after a short form that the splitter does not know
      | (?<=\w\.)[A-Z]+(?![a-z])             # within a name or a ticker: ASP.NET, 0700.HK
    """,
    re.VERBOSE,
)


def split_sentences(text: str) -> list[tuple[int, int]]:
    """The half-open offsets of each sentence, without the space at its edges. A single line break ends none."""
    spans, start = [], 0
    for block_end in [*(block.end() for block in _BLOCK.finditer(text)), len(text)]:
        while start < block_end:
            for end in _ends(text, start, block_end):
                piece = text[start:end]
                if size := len(piece.strip()):
                    first = end - len(piece.lstrip())
                    spans.append((first, first + size))
                start = end
    return spans


def _ends(text: str, start: int, block_end: int) -> list[int]:
    """Where the next few sentences end."""
    stop = min(start + _WINDOW, block_end)
    window = _WHOLE_WORDS.sub(lambda word: "x" * len(word[0]), text[start:stop])
    window = _MISLEADING.sub(" ", _SHORT_FORMS.sub(r"\1 ", window))
    found = set()
    for sentence in sentencex.get_sentence_boundaries("en", window):
        end = start + sentence["start_index"] + len(sentence["text"].rstrip())
        end = _CLOSERS.match(text, end, stop).end()  # type: ignore[union-attr]
        if not _GOES_ON.match(text, end, stop):
            found.add(end)
    ends: list[int] = []
    for end in [*sorted(end for end in found if start < end < stop), stop]:
        if end - start > MAX_SENTENCE:
            low, high = start + MAX_SENTENCE // 2, start + MAX_SENTENCE
            cut = next((at + 1 for mark in "\n ，" if (at := text.rfind(mark, low, high)) >= 0), high)
            return [*ends, cut]
        if end < stop or stop == block_end:  # the window's own end is no sentence's
            ends.append(start := end)
    return ends
