"""Documents as sentences, and back."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

from hfre.data.io.documents import in_chunks, read_documents
from hfre.data.io.rows import is_table
from hfre.data.spans.names import NameMatcher
from hfre.data.spans.passages import moved, sentences_of
from hfre.errors import InputError
from hfre.parallel import process_count, shared_map
from hfre.records import Record, Triple

Finder = Callable[[list[Record]], list[list[Triple]]]
"""Gives each sentence's triples, with offsets into the sentence."""

# Enough sentences to sort into batches with little padding, and few enough to stream.
_CHUNK_CHARACTERS = 200_000
_SENTENCES_AT_ONCE = 4096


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
        for start, sentence in sentences_of(document, [m[:2] for m in names.matches(document.text)] if names else ())
        if sentence.mentions or not (document.entities or document.triples)  # given mentions are the only candidates
    )
    while some := list(islice(sentences, _SENTENCES_AT_ONCE)):
        for (triples, start, _), own in zip(some, find([sentence for _, _, sentence in some]), strict=True):
            triples += [moved(triple, start) for triple in own] if start else own
    return found
