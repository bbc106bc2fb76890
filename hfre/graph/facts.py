"""What a graph is made of."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from hfre.records import Mention


@dataclass(slots=True, eq=False)
class Entity:
    """`key` identifies it: its mentions' `id`, or the name that it is an alias of, or their normalised text."""

    key: str
    name: str
    id: str | None = None
    type: str | None = None
    spellings: Counter[str] = field(default_factory=Counter, repr=False)


@dataclass(slots=True)
class Evidence:
    """One triple in one record. The mentions' offsets, and `start` of the sentence, count in the record's text.

    `record` is the record's id, or else its place in the input, from 1.
    """

    record: str
    source: str | None
    sentence: str
    start: int
    head: Mention
    tail: Mention
    score: float | None

    @property
    def offsets(self) -> tuple[int, int, int, int]:
        """Where the head and the tail start and end in `sentence`."""
        head, tail, start = self.head, self.tail, self.start
        return head.start - start, head.end - start, tail.start - start, tail.end - start

    @property
    def origin(self) -> str:
        if self.source is None:
            return f"record {self.record}"
        return self.record if self.record.startswith(self.source) else f"{self.source}, record {self.record}"

    def to_dict(self) -> dict[str, Any]:
        return {
            "record": self.record,
            "source": self.source,
            "sentence": self.sentence,
            "start": self.start,
            "head": self.head.to_dict(),
            "tail": self.tail.to_dict(),
            "score": self.score,
        }


@dataclass(slots=True)
class Fact:
    """All the triples that say the same thing. `evidence` is best first. `new` is None without a table of facts."""

    head: Entity
    relation: str
    tail: Entity
    score: float | None = None
    new: bool | None = None
    symmetric: bool = False
    evidence: list[Evidence] = field(default_factory=list, repr=False)

    def to_dict(self) -> dict[str, Any]:
        return {
            "head": self.head.name,
            "relation": self.relation,
            "tail": self.tail.name,
            "head_id": self.head.id,
            "tail_id": self.tail.id,
            "head_type": self.head.type,
            "tail_type": self.tail.type,
            "score": self.score,
            "new": self.new,
            "symmetric": self.symmetric,
            "evidence": [evidence.to_dict() for evidence in self.evidence],
        }


def entities_of(facts: list[Fact]) -> list[Entity]:
    """Each entity once, in the order of its first fact."""
    return list(dict.fromkeys(entity for fact in facts for entity in (fact.head, fact.tail)))
