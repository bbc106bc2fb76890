"""Labelled records arranged by relation, and the N-way K-shot episodes drawn from them."""

import os
import random
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

from hfre.data import read_records
from hfre.data.spans.passages import is_document, sentences_of
from hfre.errors import InputError
from hfre.records import NA, Record, Triple


class Example(NamedTuple):
    record: Record
    triple: Triple


@dataclass
class Episode:
    """`support[r]` holds examples of `relations[r]`. Examples and queries are positions in `Pool.examples`."""

    relations: list[str]
    support: list[list[int]]
    queries: list[int]


class Pool:
    """Every labelled triple as an example of its relation. `name` says where they came from, for messages."""

    def __init__(self, records: Iterable[Record], name: str = "the data") -> None:
        self.records, self.name = list(records), name
        self.examples = [
            Example(record, triple)
            for record in self.records
            for triple in record.triples or ()
            if triple.relation != NA
        ]
        self.by_relation: dict[str, list[int]] = {}
        for position, (_, triple) in enumerate(self.examples):
            self.by_relation.setdefault(triple.relation, []).append(position)
        self.relations = sorted(self.by_relation)

    @classmethod
    def read(cls, source: Any, format: str | None = None, relations: Iterable[str] = ()) -> Self:
        parts = source if isinstance(source, list | tuple) else [source]
        paths = [str(part) for part in parts if isinstance(part, str | os.PathLike)]
        pool = cls(
            _in_sentences(read_records(source, format=format, relations=relations)), ", ".join(paths) or "the data"
        )
        if not pool.examples:
            raise InputError(
                f"There is no labelled triple in {pool.name}. Each row needs text, head, relation and tail."
            )
        return pool

    def keep(self, relations: Collection[str], most: int | None = None) -> Self:
        """The triples of `relations` alone, from the first `most` examples of each."""
        if missing := [relation for relation in relations if relation not in self.by_relation]:
            raise InputError(
                f"There is no example of {', '.join(missing[:5])} in {self.name}. Add the file that holds them."
            )
        wanted = {id(self.examples[at].record) for relation in relations for at in self.by_relation[relation][:most]}
        names = {*relations, NA}
        records = [
            replace(record, triples=[triple for triple in record.triples or () if triple.relation in names])
            for record in self.records
            if id(record) in wanted or (most is None and record.is_negative)
        ]
        return type(self)(records, self.name)

    def episodes(
        self, count: int, ways: int, shots: int, queries: int = 1, unrelated: int = 0, seed: int = 0
    ) -> Iterator[Episode]:
        """Episodes with `queries` queries per relation, then `unrelated` more from relations outside the episode.

        No text occurs twice in an episode, even where the data lists it under several relations.
        """
        if min(count, ways, shots, queries) < 1:
            raise InputError("--episodes, --ways and --shots must each be at least 1.")
        if len(self.relations) < ways + bool(unrelated):
            raise InputError(
                f"There are {len(self.relations)} relations in {self.name}, and these episodes need "
                f"{ways + bool(unrelated)}. Lower --ways, or add relations."
            )
        for relation in self.relations:
            self._draw(relation, shots + queries, set(), random.Random(0))  # fail early, whatever the seed
        rng = random.Random(seed)
        for _ in range(count):
            relations, used = rng.sample(self.relations, ways), set[str]()
            drawn = [self._draw(relation, shots + queries, used, rng) for relation in relations]
            others = (
                rng.choices([name for name in self.relations if name not in relations], k=unrelated)
                if unrelated
                else []
            )
            asked = [rows[shots:] for rows in drawn] + [self._draw(relation, 1, used, rng) for relation in others]
            yield Episode(relations, [rows[:shots] for rows in drawn], [row for rows in asked for row in rows])

    def _draw(self, relation: str, count: int, used: set[str], rng: random.Random) -> list[int]:
        """`count` examples whose texts are not yet `used`."""
        choices, drawn = self.by_relation[relation], list[int]()
        for size in (min(count, len(choices)), len(choices)):  # a whole shuffle is rarely needed
            for position in rng.sample(choices, size):
                if (text := self.examples[position].record.text) not in used:
                    used.add(text)
                    drawn.append(position)
                    if len(drawn) == count:
                        return drawn
        raise InputError(
            f"{self.name}: {relation!r} has {len(drawn)} distinct texts to give, and an episode needs {count}. "
            "Lower --shots, or add examples of it."
        )


def _in_sentences(records: Iterable[Record]) -> Iterator[Record]:
    for record in records:
        yield from (sentence for _, sentence in sentences_of(record)) if is_document(record) else [record]
