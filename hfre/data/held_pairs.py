"""Recognising the pairs of held-out data, so that training can leave them out."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from hfre.records import Triple, normalise


class NamedPair(NamedTuple):
    entities: tuple[str, str]
    head_text: str
    tail_text: str

    @classmethod
    def of(cls, triple: Triple) -> Self:
        return cls((triple.head.entity, triple.tail.entity), triple.head.text, triple.tail.text)

    @property
    def without_ids(self) -> tuple[str, str]:
        return normalise(self.head_text), normalise(self.tail_text)


class HeldPairs:
    """Ids decide where both sides have them. Where one side has none, names do."""

    def __init__(self, pairs: Iterable[NamedPair]) -> None:
        distinct = set(pairs)
        self._entities, self._names = {pair.entities for pair in distinct}, {pair.without_ids for pair in distinct}

    def __contains__(self, pair: NamedPair) -> bool:
        return pair.entities in self._entities or pair.entities in self._names or pair.without_ids in self._entities
