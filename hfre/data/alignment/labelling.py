"""Labelling the sentences of a document from known facts."""

import gc
import hashlib
from collections import defaultdict, deque
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import permutations
from typing import Any

import jiter

from hfre.data.alignment.coverage import LONGEST_META, Coverage
from hfre.data.alignment.knowledge import KnowledgeBase
from hfre.data.io.facts import read_aliases, read_facts
from hfre.data.io.reading import Source
from hfre.data.io.writing import to_json
from hfre.data.spans.mentions import nearest
from hfre.data.spans.names import Match, NameMatcher
from hfre.data.spans.sentences import split_sentences
from hfre.records import NA, Mention, Record, Span, Triple, normalise

_LIST_LIKE = 12  # a sentence with more entities than this is a list, and gives no NA pairs


@contextmanager
def _without_collection() -> Iterator[None]:
    """Pause the garbage collector, which would walk the growing tables again and again and find nothing."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class Labeller:
    """Labels the sentences of documents. A sentence becomes a line of JSON, which is cheap to pass and to keep."""

    def __init__(
        self, facts: Source, aliases: Source | None = None, seed: int = 0, symmetric: Collection[str] = ()
    ) -> None:
        with _without_collection():
            self.knowledge = KnowledgeBase(
                read_facts(facts), () if aliases is None else read_aliases(aliases), symmetric
            )
            self.matcher, self._seed = NameMatcher(self.knowledge.names), seed

    def __call__(self, documents: list[Record]) -> tuple[bytes, Coverage]:
        lines, coverage = [], Coverage()
        for document in documents:
            sentences = list(_sentences(document.text, self.matcher.matches(document.text)))
            meta = document.meta if len(sentences) == 1 else _without_long_fields(document.meta, coverage)
            coverage.sentences += len(sentences)
            for (start, end), matches in sentences:
                if len(matches) > 1 and (pairs := self._pairs(document.text, matches, start, coverage)):
                    lines.append(to_json([document.text[start:end], document.id, document.source, meta, pairs]) + "\n")
        return "".join(lines).encode(), coverage

    def _pairs(self, text: str, matches: list[Match], offset: int, coverage: Coverage) -> list[Any]:
        """Per ordered pair of entities: both mentions, the relations, and for an NA pair its draw from [0, 1)."""
        spans: dict[str, list[Span]] = defaultdict(list)
        types, doubtful = {}, set[str]()
        for start, end, names in matches:
            entities = {name.id or "": name.type for name in names}
            if len(entities) > 1:
                coverage.ambiguous[names[0].text] += 1
                doubtful.update(entities)
            types.update(entities)
            for entity in entities:
                spans[entity].append((start - offset, end - offset))
        pairs, is_list = [], len(spans) > _LIST_LIKE
        candidates = self.knowledge.related(spans) if is_list else list(permutations(spans, 2))
        coverage.doubtful += len(spans) * (len(spans) - 1) - len(candidates)
        for head, tail in candidates:
            relations, draw = self.knowledge.relations(head, tail), None
            if not relations:
                if head in doubtful or tail in doubtful or not self.knowledge.is_unrelated(head, tail):
                    coverage.doubtful += 1
                    continue
                relations, draw = (NA,), self._draw(head, tail)
            if found := nearest(spans[head], spans[tail]):
                pairs.append([[*found[0], head, types[head]], [*found[1], tail, types[tail]], relations, draw])
                if draw is None:
                    coverage.found.update((head, relation, tail) for relation in relations)
                else:
                    coverage.negatives += 1
        return pairs

    def _draw(self, head: str, tail: str) -> float:
        """The same for a pair wherever it stands, so that its bag is kept or left out whole."""
        digest = hashlib.blake2b(f"{self._seed}\0{head}\0{tail}".encode(), digest_size=4).digest()
        return int.from_bytes(digest) / 2**32


def _sentences(text: str, matches: list[Match]) -> Iterator[tuple[Span, list[Match]]]:
    """Each sentence with its matches. A name such as "Yahoo! Japan" joins the two that it stands across."""
    waiting, inside, first = deque(matches), list[Match](), None
    for start, end in split_sentences(text):
        first = start if first is None else first
        while waiting and waiting[0][0] < end:
            inside.append(waiting.popleft())
        if not inside or inside[-1][1] <= end:
            yield (first, end), inside
            inside, first = [], None


def _without_long_fields(meta: Any, coverage: Coverage) -> Any:
    """What each of a document's sentences may repeat. With a page's HTML, the output would grow as its square."""
    if meta is None:
        return None
    fields = meta if isinstance(meta, dict) else {"meta": meta}
    long = {name for name, value in fields.items() if len(to_json(value)) > LONGEST_META}
    coverage.long_fields.update(long)
    return ({name: value for name, value in fields.items() if name not in long} or None) if long else meta


def as_record(line: bytes, share: float) -> Record | None:
    """A labeller's line as a record that keeps `share` of the NA pairs, or None if no pair is left."""
    text, id, source, meta, pairs = jiter.from_json(line)

    def mention(start: int, end: int, entity: str, type: str | None) -> Mention:
        name = text[start:end]
        return Mention(name, start, end, None if entity == normalise(name) else entity, type)

    triples = [
        Triple(mention(*head), relation, mention(*tail))
        for head, tail, relations, draw in pairs
        if draw is None or draw < share
        for relation in relations
    ]
    return Record(text, triples, id, source=source, meta=meta) if triples else None
