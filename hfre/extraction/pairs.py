"""Extraction with a bag model or a factor graph, which judge pairs of names but find none themselves."""

import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from hfre.data.bags.table import Instance
from hfre.data.io.facts import read_entities
from hfre.data.spans.denial import is_denied
from hfre.data.spans.names import NameMatcher
from hfre.extraction.ner import DEFAULT_NER, NameTagger
from hfre.models.pairs import PairModel
from hfre.nn.devices import Precision
from hfre.records import NA, Mention, Record, Triple

log = logging.getLogger(__name__)

NEIGHBOURS = 24
"""A name is paired with this many of the names after it, so the work grows in step with the number of names."""
CONTEXT = 1000
"""Characters kept on either side of a pair."""
PAIRS_PER_BLOCK = 8192
TAGGED_THRESHOLD = 0.5
"""A checkpoint's threshold is chosen on the names of its training data, and far fewer of a tagger's are related."""


class PairFinder:
    """Scores the ordered pairs of a sentence's names.

    The names are the sentence's own mentions if it has any. Otherwise they come from `entities` (a file or a list of
    names) and from the Hub model `ner`; if neither is given, from a default NER model, loaded when first needed.
    """

    def __init__(
        self, model: PairModel, *, entities: Any = None, ner: str | None = None, precision: Precision = "auto"
    ) -> None:
        self.model, self.precision = model, precision
        self.matcher = None if entities is None else NameMatcher(read_entities(entities))
        self.ner = ner or (DEFAULT_NER if entities is None else None)

    @cached_property
    def tagger(self) -> NameTagger:
        log.info("Finding names with %s. To give your own, use --entities.", self.ner)
        return NameTagger(str(self.ner), self.model.device, self.precision)

    def find(
        self, sentences: list[Record], threshold: float, top_k: int | None = None, *, wary: bool = False
    ) -> list[list[Triple]]:
        """Each sentence's triples that score `threshold` or more, best first. A score is that sentence's own.

        With `wary`, the sentences that go to the tagger must also reach `TAGGED_THRESHOLD`.
        """
        tagged = np.array([wary and self.ner is not None and not sentence.mentions for sentence in sentences])
        thresholds = np.where(tagged, max(threshold, TAGGED_THRESHOLD), threshold)
        names = self.names(sentences)
        if crowded := sum(len(mentions) > NEIGHBOURS + 1 for mentions in names):
            log.warning("In %d sentences, names more than %d names apart were not paired.", crowded, NEIGHBOURS)
        relations, affirmative = self.model.relations, set(self.model.config.affirmative_relations or ())
        real = np.array(relations) != NA
        found: list[list[Triple]] = [[] for _ in sentences]
        pairs = ((index, *pair) for index, mentions in enumerate(names) for pair in candidate_pairs(mentions))
        while block := list(islice(pairs, PAIRS_PER_BLOCK)):
            instances = [_instance(sentences[index], head, tail) for index, head, tail in block]
            scores = self.model.score(instances, precision=self.precision)
            passed = scores >= thresholds[[index for index, _, _ in block], None]
            for row, column in np.argwhere(passed & real).tolist():
                index, head, tail = block[row]
                if not (relations[column] in affirmative and is_denied(sentences[index].text, head.span, tail.span)):
                    found[index].append(Triple(head, relations[column], tail, float(scores[row, column])))
            for index in range(block[0][0], block[-1][0] + 1):
                found[index] = _best_of_each_fact(found[index])[:top_k]
        return found

    def names(self, sentences: Sequence[Record]) -> list[list[Mention]]:
        """The mentions to pair in each sentence, in text order."""
        names = [sentence.mentions for sentence in sentences]
        bare = [index for index, mentions in enumerate(names) if not mentions]
        if self.matcher is not None:
            for index in bare:
                names[index] = self.matcher.find(sentences[index].text)
        if self.ner is not None and bare:
            for index, tagged in zip(bare, self.tagger.find([sentences[index].text for index in bare]), strict=True):
                taken = {offset for listed in names[index] for offset in range(*listed.span)}
                new = [mention for mention in tagged if taken.isdisjoint(range(*mention.span))]
                names[index] = sorted([*names[index], *new], key=lambda mention: mention.span)
        return names


def candidate_pairs(mentions: Sequence[Mention]) -> Iterator[tuple[Mention, Mention]]:
    """Each pair of distinct entities both ways round, at its closest mentions in each order that the text has them.

    In "A is owned by B, A said", the closest two of all are not those that state the fact.
    """
    entities = [mention.entity for mention in mentions]
    closest: dict[tuple[str, str], tuple[tuple[bool, int], Mention, Mention]] = {}
    for i, first in enumerate(mentions):
        for j, second in enumerate(mentions[i + 1 : i + 1 + NEIGHBOURS], i + 1):
            key, gap = (entities[i], entities[j]), second.start - first.end
            distance = gap < 0, gap  # nested mentions are a last resort
            if key[0] != key[1] and (key not in closest or distance < closest[key][0]):
                closest[key] = distance, first, second
    apart = {frozenset(key) for key, ((nested, _), _, _) in closest.items() if not nested}
    for key, ((nested, _), first, second) in closest.items():
        if not (nested and frozenset(key) in apart):
            yield first, second
            yield second, first


def _best_of_each_fact(triples: list[Triple]) -> list[Triple]:
    best: dict[tuple[str, str, str], Triple] = {}
    for triple in sorted(triples, key=lambda triple: triple.score or 0.0, reverse=True):
        best.setdefault((triple.head.entity, triple.relation, triple.tail.entity), triple)
    return list(best.values())


def _instance(sentence: Record, head: Mention, tail: Mention) -> Instance:
    span = max(0, min(head.start, tail.start) - CONTEXT), max(head.end, tail.end) + CONTEXT
    return Instance.within(sentence, span, head, tail)
