"""The sentences that a document's mentions and triples stand in."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from dataclasses import replace

from hfre.data.spans.sentences import split_sentences
from hfre.records import Mention, Record, Span, Triple

_LONGEST_SAMPLE = 1000  # characters


def is_document(record: Record) -> bool:
    """Whether it is too long to be read whole for each of its pairs."""
    return len(record.text) > _LONGEST_SAMPLE


def _sentence_spans(text: str, unbroken: Iterable[Span]) -> list[Span]:
    spans: list[Span] = []
    for start, end in sorted([*split_sentences(text), *unbroken]):
        if spans and start < spans[-1][1]:
            spans[-1] = spans[-1][0], max(spans[-1][1], end)
        else:
            spans.append((start, end))
    return spans


class Passages:
    """A text's sentences, looked up by the mentions in them. Two that a span of `unbroken` stands across are one."""

    def __init__(self, text: str, unbroken: Iterable[Span] = ()) -> None:
        self.spans = _sentence_spans(text, unbroken) or [(0, len(text))]
        self._starts = [start for start, _ in self.spans]

    def around(self, *mentions: Mention) -> Span:
        """The shortest run of whole sentences that holds the mentions."""
        start, end = min(mention.start for mention in mentions), max(mention.end for mention in mentions)
        first, last = max(bisect_right(self._starts, start) - 1, 0), max(bisect_left(self._starts, end) - 1, 0)
        return min(start, self.spans[first][0]), max(end, self.spans[last][1])


def _moved(mention: Mention, shift: int) -> Mention:
    return Mention(mention.text, mention.start + shift, mention.end + shift, mention.id, mention.type)


def moved(triple: Triple, shift: int) -> Triple:
    return replace(triple, head=_moved(triple.head, shift), tail=_moved(triple.tail, shift))


def sentences_of(document: Record, unbroken: Iterable[Span] = ()) -> list[tuple[int, Record]]:
    """Each sentence's offset, and the sentence with its mentions and triples. None of those, or `unbroken`, is cut."""
    text, triples = document.text, document.triples or ()
    whole = [(min(t.head.start, t.tail.start), max(t.head.end, t.tail.end)) for t in triples]
    spans = _sentence_spans(text, [*whole, *unbroken, *(mention.span for mention in document.entities)])
    if spans == [(0, len(text))]:
        return [(0, document)]
    starts = [start for start, _ in spans]
    own_triples: list[list[Triple]] = [[] for _ in spans]
    sentences = [
        Record(text[start:end], None if document.triples is None else own, document.id, complete=document.complete)
        for (start, end), own in zip(spans, own_triples, strict=True)
    ]
    for mention in document.entities:
        at = bisect_right(starts, mention.start) - 1
        sentences[at].entities.append(_moved(mention, -starts[at]))
    for triple in triples:
        at = bisect_right(starts, triple.head.start) - 1
        own_triples[at].append(moved(triple, -starts[at]))
    return list(zip(starts, sentences, strict=True))
