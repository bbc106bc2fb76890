"""Merging triples into facts, and finding those facts in a table."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

from hfre.data.io import facts as tables
from hfre.data.spans.passages import Passages
from hfre.data.spans.words import fold
from hfre.graph.aliases import Aliases
from hfre.graph.facts import Entity, Evidence, Fact, entities_of
from hfre.records import NA, Mention, Record, normalise

log = logging.getLogger(__name__)


def _statements(records: Iterable[Record], left_out: Counter[str]) -> Iterator[tuple[int, str, Evidence]]:
    """Each triple as its record's place, its relation and its evidence. In a record, the best comes first."""
    for place, record in enumerate(records, 1):
        if not record.triples:
            continue
        sentences, origin = Passages(record.text), (record.id or str(place), record.source)
        for triple in sorted(record.triples, key=lambda triple: -(triple.score or 0)):
            noisy = triple.noisy and triple.relation != triple.suggested  # or a reviewer has taken the suggestion
            if triple.relation == NA or noisy:
                left_out["are marked noisy" if noisy else f"have the relation {NA}"] += 1
                continue
            start, end = sentences.around(triple.head, triple.tail)
            score = None if triple.noisy else triple.score  # a corrected row still has the wrong label's
            evidence = Evidence(*origin, record.text[start:end], start, triple.head, triple.tail, score)
            yield place, triple.relation, evidence


def merge(
    records: Iterable[Record], alias_pairs: Sequence[tuple[str, str]], symmetric: Collection[str]
) -> tuple[list[Fact], Aliases]:
    """One fact for each (head, relation, tail), scored by its best triple, and the aliases that joined them.

    Of the records' text, only the evidence's sentences are kept.
    """
    entities: dict[str, Entity] = {}
    facts: dict[tuple[str, str, str], Fact] = {}
    left_out = Counter[str]()
    statements = list(_statements(records, left_out))
    aliases = Aliases(alias_pairs, [end for *_, evidence in statements for end in (evidence.head, evidence.tail)])

    def entity_of(mention: Mention) -> Entity:
        key = aliases.key_of(mention)
        entity = entities.get(key) or entities.setdefault(key, Entity(key, mention.text))
        entity.spellings[mention.text] += 1
        entity.id, entity.type = entity.id or mention.id, entity.type or mention.type
        return entity

    for _, own in groupby(statements, itemgetter(0)):
        seen = set()
        for _, relation, evidence in own:
            ends = [(entity_of(mention), mention) for mention in (evidence.head, evidence.tail)]
            if relation in symmetric:
                ends.sort(key=lambda end: (end[0].key, end[1].span))
            (head, evidence.head), (tail, evidence.tail) = ends
            key = head.key, relation, tail.key
            if (occurrence := (key, evidence.head.span, evidence.tail.span)) in seen:
                left_out["repeat another in their record"] += 1
                continue
            seen.add(occurrence)
            if key not in facts:
                facts[key] = Fact(head, relation, tail, symmetric=relation in symmetric)
            facts[key].evidence.append(evidence)

    for reason, count in left_out.items():
        log.warning("Left out %d triples that %s.", count, reason)
    inner = Counter(end.text for *_, one in statements for end in (one.head, one.tail) if end.start > one.start)
    for entity in entities.values():
        usual = min(entity.spellings, key=lambda text: (-entity.spellings[text], text))
        if (lower := usual[:1].lower() + usual[1:]) in entity.spellings and inner[lower] > inner[usual]:
            usual = lower  # its capital only opens sentences
        name, owner = aliases.name(usual), entities.get(aliases.key(normalise(usual)), entity)
        entity.name = name if name and name != entity.id and owner is entity else " ".join(usual.split())
    for fact in facts.values():
        fact.evidence.sort(key=lambda evidence: (evidence.score is None, -(evidence.score or 0)))
        fact.score = fact.evidence[0].score
    return list(facts.values()), aliases


def mark_new(facts: list[Fact], table: Sequence[tables.Fact], aliases: Aliases) -> None:
    """A row matches an entity by id where both have one, and otherwise by any of its names, spelt as `align` allows."""
    by_key = {entity.key: entity for entity in entities_of(facts)}
    by_name = defaultdict(list)
    for entity in by_key.values():
        for name in {fold(aliases.key(normalise(text))) for text in (entity.key, *entity.spellings)}:
            by_name[name].append(entity)

    def matches(name: str, id: str | None) -> list[Entity]:
        named = [entity for entity in by_name.get(fold(aliases.key(normalise(name))), ()) if not (id and entity.id)]
        return [*named, by_key[aliases.key(id)]] if id and aliases.key(id) in by_key else named

    known = {
        (head, fold(row.relation), tail)
        for row in table
        for head in matches(row.head, row.head_id)
        for tail in matches(row.tail, row.tail_id)
    }
    symmetric = {fold(row.relation) for row in table if row.symmetric}
    for fact in facts:
        head, relation, tail = fact.head, fold(fact.relation), fact.tail
        both_ways = fact.symmetric or relation in symmetric
        fact.new = not ((head, relation, tail) in known or (both_ways and (tail, relation, head) in known))
