"""Documents as sentences, and back."""

import os
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from hfre.data.io.documents import in_chunks, read_documents
from hfre.data.io.rows import is_table
from hfre.data.spans.names import NameMatcher
from hfre.data.spans.sentences import split_sentences
from hfre.errors import InputError
from hfre.parallel import process_count, shared_map
from hfre.records import Mention, Record, Triple

Finder = Callable[[list[Record]], list[list[Triple]]]
"""Gives each sentence's triples, with offsets into the sentence."""

# Enough sentences to sort into batches with little padding, and few enough to stream.
_CHUNK_CHARACTERS = 200_000
_SENTENCES_AT_ONCE = 4096


def _moved(mention: Mention, shift: int) -> Mention:
    return Mention(mention.text, mention.start + shift, mention.end + shift, mention.id, mention.type)


def moved(triple: Triple, shift: int) -> Triple:
    return Triple(_moved(triple.head, shift), triple.relation, _moved(triple.tail, shift), triple.score)


def sentences_of(document: Record, names: NameMatcher | None = None) -> list[tuple[int, Record]]:
    """Each sentence's offset, and the sentence with its mentions and triples. None of those, or of `names`, is cut."""
    text, triples = document.text, document.triples or ()
    whole = [(min(t.head.start, t.tail.start), max(t.head.end, t.tail.end)) for t in triples]
    whole += [match[:2] for match in names.matches(text)] if names else []
    spans: list[list[int]] = []
    for start, end in sorted([*split_sentences(text), *whole, *(mention.span for mention in document.entities)]):
        if spans and start < spans[-1][1]:
            spans[-1][1] = max(spans[-1][1], end)
        else:
            spans.append([start, end])
    if spans == [[0, len(text)]]:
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


def with_triples(document: Record, triples: list[Triple], top_k: int | None = None) -> Record:
    """The document with the best of the triples found in it, in place of any that it came with."""
    return replace(document, triples=sorted(triples, key=lambda t: -(t.score or 0))[:top_k], complete=False)


def as_documents(texts: Any) -> Iterator[Record]:
    """What `extract` takes, as records. A string is always a text, and never the name of a file."""
    if isinstance(texts, os.PathLike) or is_table(texts):
        return read_documents(texts)
    if isinstance(texts, str | Mapping | Record):
        texts = [texts]
    if not isinstance(texts, Iterable) or isinstance(texts, bytes):
        raise InputError(f"Cannot extract from {type(texts).__name__}. Pass a string, a list of them or a Dataset.")
    # `read_documents` would take a string for a path, in an inner list too.
    return read_documents({"text": text} if isinstance(text, str | list) else text for text in texts)


def find_in_documents(
    documents: Iterable[Record], find: Finder, top_k: int | None, names: NameMatcher | None
) -> Iterator[Record]:
    """Each document with its triples, in order. Several processes take a chunk each, and all get the whole result."""
    chunks = in_chunks(documents, _CHUNK_CHARACTERS)
    while group := list(islice(chunks, process_count())):
        for chunk, found in zip(group, shared_map(partial(_find_in_chunk, find, names), group), strict=True):
            yield from (with_triples(document, triples, top_k) for document, triples in zip(chunk, found, strict=True))


def _find_in_chunk(find: Finder, names: NameMatcher | None, documents: list[Record]) -> list[list[Triple]]:
    found: list[list[Triple]] = [[] for _ in documents]
    sentences = (
        (triples, start, sentence)
        for document, triples in zip(documents, found, strict=True)
        for start, sentence in sentences_of(document, names)
        if sentence.mentions or not (document.entities or document.triples)  # given mentions are the only candidates
    )
    while some := list(islice(sentences, _SENTENCES_AT_ONCE)):
        for (triples, start, _), own in zip(some, find([sentence for _, _, sentence in some]), strict=True):
            triples += [moved(triple, start) for triple in own] if start else own
    return found
