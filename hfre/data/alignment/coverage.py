"""What an alignment found and missed."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice

from hfre.data.alignment.knowledge import KnowledgeBase
from hfre.data.io.facts import Fact
from hfre.records import NA, Record

log = logging.getLogger(__name__)

LONGEST_META = 2000
"""Characters in a field of `meta` that is copied to each sentence of its document."""
_SHOWN = 5


@dataclass
class Coverage:
    sentences: int = 0
    negatives: int = 0
    """Pairs that may be labelled NA."""
    doubtful: int = 0
    """Pairs with no fact that are not safe to label NA."""
    found: Counter[tuple[str, str, str]] = field(default_factory=Counter)
    """Sentences per (head, relation, tail)."""
    ambiguous: Counter[str] = field(default_factory=Counter)
    long_fields: Counter[str] = field(default_factory=Counter)
    """Documents per field of `meta` that was too long to copy."""
    records: int = 0
    kept_negatives: int = 0

    @property
    def positives(self) -> int:
        return sum(count for (_, relation, _), count in self.found.items() if relation != NA)

    def add(self, other: "Coverage") -> None:
        self.sentences += other.sentences
        self.negatives += other.negatives
        self.doubtful += other.doubtful
        self.found.update(other.found)
        self.ambiguous.update(other.ambiguous)
        self.long_fields.update(other.long_fields)

    def count_written(self, record: Record) -> None:
        self.records += 1
        self.kept_negatives += sum(triple.relation == NA for triple in record.triples or ())

    def unmatched(self, knowledge: KnowledgeBase) -> Iterator[Fact]:
        return (fact for key, fact in knowledge.facts.items() if key not in self.found)

    def report(self, knowledge: KnowledgeBase) -> None:
        log.info(
            f"Labelled {self.records:,} of {self.sentences:,} sentences: {self.positives:,} triples from facts, and "
            f"{self.kept_negatives:,} NA. {self.doubtful:,} pairs with no fact were too doubtful to call NA."
        )
        log.info(self._by_relation(knowledge))
        if not self.found:
            log.warning("No sentence names both ends of a fact. Check the names' spelling, or add aliases.")
        if missing := len(knowledge.facts) - len(self.found):
            first = "; ".join(
                f"({fact.head}, {fact.relation}, {fact.tail})" for fact in islice(self.unmatched(knowledge), _SHOWN)
            )
            log.warning(
                f"{missing:,} of {len(knowledge.facts):,} facts are unmatched (--unmatched lists them): {first}"
            )
        if self.ambiguous:
            first = ", ".join(f"{name} ({count:,})" for name, count in self.ambiguous.most_common(_SHOWN))
            log.warning(
                f"{len(self.ambiguous):,} names are ambiguous, and were labelled only where a fact fits: {first}"
            )
        for name, count in self.long_fields.most_common(_SHOWN):
            log.warning(f"In {count:,} documents, {name!r} is over {LONGEST_META:,} characters, and was not copied.")

    def _by_relation(self, knowledge: KnowledgeBase) -> str:
        facts, matched, sentences = Counter(key[1] for key in knowledge.facts), Counter[str](), Counter[str]()
        for (_, relation, _), count in self.found.items():
            matched[relation] += 1
            sentences[relation] += count
        width = max(map(len, ["relation", *facts]))
        lines = [f"{'relation':<{width}}      facts    matched  coverage  sentences"]
        for relation, count in facts.most_common():
            found = matched[relation]
            lines.append(
                f"{relation:<{width}} {count:>10,} {found:>10,} {found / count:>9.0%} {sentences[relation]:>10,}"
            )
        return "\n".join(lines)
