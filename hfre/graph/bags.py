"""Scoring each fact by all the sentences that name both of its entities."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from hfre.data.bags.table import Instance
from hfre.data.io.facts import Name
from hfre.data.spans.names import NameMatcher
from hfre.data.spans.passages import Passages
from hfre.errors import warn_of_unknown
from hfre.evaluation.bags import shared_score
from hfre.graph.aliases import Aliases
from hfre.graph.facts import Entity, Fact, entities_of
from hfre.models.pairs import PairModel
from hfre.records import Record, normalise

Pair = tuple[str, str]


def score_by_bags(facts: list[Fact], records: list[Record], model: PairModel, aliases: Aliases) -> None:
    """Sentences that gave no triple count too: with only those that did, every bag would look sure."""
    columns = {relation: column for column, relation in enumerate(model.relations)}
    unknown = Counter(fact.relation for fact in facts if fact.relation not in columns)
    warn_of_unknown(unknown, "facts keep their best sentence's score")
    facts = [fact for fact in facts if fact.relation in columns]
    if not facts:
        return
    bags: dict[Pair, dict[tuple, Instance]] = {pair: {} for fact in facts for pair in _pairs(fact)}
    matcher = NameMatcher(_names(entities_of(facts), aliases))
    for record in records:
        for pair, instance in _instances(record, matcher, aliases, bags):
            bags[pair][instance[:5]] = instance
    bags = {pair: bag for pair, bag in bags.items() if bag}
    instances = [instance for bag in bags.values() for instance in bag.values()]
    scores = dict(zip(bags, shared_score(model, instances, np.array([len(bag) for bag in bags.values()])), strict=True))
    for fact in facts:
        fact.score = max(float(scores[pair][columns[fact.relation]]) for pair in _pairs(fact) if pair in scores)


def _names(entities: list[Entity], aliases: Aliases) -> Iterator[Name]:
    """Each entity's spellings in the triples, and the further ones in the table of aliases."""
    by_key = {entity.key: entity for entity in entities}
    yield from (Name(text, entity.key, entity.type) for entity in entities for text in entity.spellings)
    seen = {normalise(text) for entity in entities for text in entity.spellings}
    for text in sorted(aliases.spellings):
        if normalise(text) not in seen and (entity := by_key.get(aliases.key(normalise(text)))):
            yield Name(text, entity.key, entity.type)


def _pairs(fact: Fact) -> list[Pair]:
    pair = fact.head.key, fact.tail.key
    return [pair, pair[::-1]] if fact.symmetric else [pair]


def _instances(
    record: Record, matcher: NameMatcher, aliases: Aliases, wanted: dict[Pair, dict]
) -> Iterator[tuple[Pair, Instance]]:
    """The record's triples, and in each sentence the closest mentions of every wanted pair that has no triple there."""
    sentences = Passages(record.text)
    matched = {mention.span: mention for mention in matcher.find(record.text)}
    by_sentence = defaultdict(list)
    for span, mention in (matched | {mention.span: mention for mention in record.mentions}).items():
        key = aliases.key_of(mention if mention.id else matched.get(span, mention))
        by_sentence[sentences.around(mention)].append((key, mention))
    nearby = [
        ((head_key, tail_key), head, tail)
        for found in by_sentence.values()
        for (head_key, head), (tail_key, tail) in permutations(found, 2)
        if (head_key, tail_key) in wanted and (head.end <= tail.start or tail.end <= head.start)
    ]
    nearby.sort(key=lambda candidate: abs(candidate[1].start - candidate[2].start))
    given = [((aliases.key_of(t.head), aliases.key_of(t.tail)), t.head, t.tail) for t in record.triples or ()]
    covered = set()
    for place, (pair, head, tail) in enumerate([*given, *nearby]):
        span = sentences.around(head, tail)
        if pair in wanted and (place < len(given) or (pair, span) not in covered):
            covered.add((pair, span))
            yield pair, Instance.within(record, span, head, tail)
