"""Records regrouped by ordered pair of entities, as distant supervision needs them."""

import logging
from array import array
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress, groupby, permutations
from typing import Any, NamedTuple, Self

import numpy as np

from hfre.data.bags.ragged import owners, ranges, starts_of
from hfre.data.spans import denial
from hfre.data.spans.passages import Passages, is_document
from hfre.records import NA, Mention, Record, Span

log = logging.getLogger(__name__)

Pair = tuple[str, str]


class Instance(NamedTuple):
    """A text with one head and one tail in it. Offsets count characters; `meta` is the record's."""

    text: str
    head_start: int
    head_end: int
    tail_start: int
    tail_end: int
    head_type: str | None = None
    tail_type: str | None = None
    meta: Any = None

    @classmethod
    def of(cls, record: Record, head: Mention, tail: Mention) -> Self:
        return cls(record.text, head.start, head.end, tail.start, tail.end, head.type, tail.type, record.meta)

    @classmethod
    def within(cls, record: Record, span: Span, head: Mention, tail: Mention) -> Self:
        """With only that `span` of the text. A part has no `meta`, which may hold offsets into the whole."""
        start, text = span[0], record.text[slice(*span)]
        offsets = head.start - start, head.end - start, tail.start - start, tail.end - start
        return cls(text, *offsets, head.type, tail.type, record.meta if len(text) == len(record.text) else None)

    def reversed(self) -> Self:
        """The same, with the head and the tail in each other's role."""
        return type(self)(self.text, *self[3:5], *self[1:3], self.tail_type, self.head_type, self.meta)


@dataclass
class Bags:
    """Each bag is all the distinct instances of one ordered pair, with every relation that any of them is given."""

    instances: list[Instance]
    """Bag after bag."""
    sizes: np.ndarray
    """[bags]: how many instances each bag has."""
    pairs: list[Pair]
    relations: list[str]
    """The columns of `labels`. NA is always among them."""
    labels: np.ndarray
    """[bags, relations], boolean. NA is true exactly where no other is."""
    links: np.ndarray
    """[triples, 3]: a record's place in the input, a triple's place in that record, and the instance that it became."""

    def __len__(self) -> int:
        return len(self.pairs)

    def __getitem__(self, bag: int) -> dict[str, Any]:
        """One bag as a model's collator takes it, so that `transformers.Trainer` can use this as its dataset."""
        labels = [self.relations[column] for column in np.flatnonzero(self.labels[bag])]
        return {"instances": self.instances[self.starts[bag] : self.starts[bag] + self.sizes[bag]], "labels": labels}

    @cached_property
    def starts(self) -> np.ndarray:
        """[bags]: each bag's first instance."""
        return starts_of(self.sizes)

    @property
    def bag_of(self) -> np.ndarray:
        """[instances]: the bag of each instance."""
        return owners(self.sizes)

    @property
    def facts(self) -> np.ndarray:
        """`labels` with the NA column cleared."""
        return self.labels & (np.array(self.relations) != NA)

    @property
    def related(self) -> np.ndarray:
        """[bags], boolean: whether a bag has a relation other than NA."""
        return ~self.labels[:, self.relations.index(NA)]

    @property
    def reversed_share(self) -> float:
        """The share of the related pairs whose reverse is a bag too."""
        known = set(self.pairs)
        return float(np.mean([pair[::-1] in known for pair in compress(self.pairs, self.related)]))

    @property
    def affirmative_relations(self) -> list[str]:
        """Those whose sentences are hardly ever denials."""
        return denial.affirmative_relations(
            (self.relations[column], instance.text, instance[1:3], instance[3:5])
            for bag, column in np.argwhere(self.facts).tolist()
            for instance in self.instances[self.starts[bag] : self.starts[bag] + self.sizes[bag]]
        )

    def shuffled(self, random: Callable[[int], np.ndarray]) -> np.ndarray:
        """The instances' numbers, bag after bag, in a random order within each. `random` draws that many floats."""
        return np.lexsort([random(len(self.instances)), self.bag_of])

    @classmethod
    def from_records(cls, records: Iterable[Record], for_training: bool = False) -> Self:
        """Group the labelled pairs of `records`, and report what was merged or left out.

        `for_training` leaves out a related pair's sentences that are labelled NA alone, as a reviewer corrects them.
        """
        instances: list[Instance] = []
        bag_numbers: dict[Pair, int] = {}
        instance_numbers: dict[tuple[Any, ...], int] = {}
        columns, counts = {NA: 0}, Counter[str]()
        bag_of, table = array("q"), array("q")
        for position, record in enumerate(records):
            before, passages = len(table), Passages(record.text) if is_document(record) else None
            for place, head, relation, tail in labelled_pairs(record):
                bag = bag_numbers.setdefault((head.entity, tail.entity), len(bag_numbers))
                if passages is None:
                    instance = Instance.of(record, head, tail)
                else:
                    instance = Instance.within(record, passages.around(head, tail), head, tail)
                number = instance_numbers.setdefault((bag, *instance[:5]), len(instances))
                if number == len(instances):
                    instances.append(instance)
                    bag_of.append(bag)
                table.extend((position, place, number, bag, columns.setdefault(relation, len(columns))))
            counts["unused"] += len(table) == before

        rows = np.array(table).reshape(-1, 5)
        labels = np.zeros((len(bag_numbers), len(columns)), bool)
        labels[rows[:, 3], rows[:, 4]] = True
        related = labels[:, 1:].sum(1) > 0
        kept = np.ones(len(instances), bool)
        if for_training:
            kept = ~related[bag_of]
            kept[rows[rows[:, 4] > 0, 2]] = True
        counts["denied"], counts["repeated"] = int((~kept).sum()), len(rows) - len(instances)
        kept_na_rows = rows[kept[rows[:, 2]] & (rows[:, 4] == 0)]
        counts["overruled"] = int(related[np.unique(kept_na_rows[:, 3])].sum())
        labels[:, 0] = ~related
        for name, count in (+counts).items():
            log.warning(_REPORTS[name], count)

        order = np.argsort(bag_of, kind="stable")
        order = order[kept[order]]
        links = _renumbered(rows[rows[:, 1] >= 0, :3], order, len(instances))
        sizes = np.bincount(np.array(bag_of)[order], minlength=len(bag_numbers))
        bags = cls([instances[i] for i in order.tolist()], sizes, list(bag_numbers), list(columns), labels, links)
        return bags.with_relations([NA])

    def with_relations(self, first: Sequence[str]) -> Self:
        """The same bags, with the columns `first` and then, by name, any other relation that they hold."""
        held = {name: column for name, column in zip(self.relations, self.labels.T, strict=True) if column.any()}
        relations = [*first, *sorted({NA, *held} - set(first))]
        labels = np.stack([held.get(name, np.zeros(len(self), bool)) for name in relations], axis=1)
        return replace(self, relations=relations, labels=labels)

    def select(self, chosen: np.ndarray) -> Self:
        """The bags that a boolean mask, or an array of distinct indices, picks."""
        chosen = np.arange(len(self))[chosen]
        kept = ranges(self.starts[chosen], self.sizes[chosen])
        return replace(
            self,
            instances=[self.instances[i] for i in kept.tolist()],
            sizes=self.sizes[chosen],
            pairs=[self.pairs[i] for i in chosen.tolist()],
            labels=self.labels[chosen],
            links=_renumbered(self.links, kept, len(self.instances)),
        )

    def with_reverses(self, taken: Collection[Pair], most: int) -> Self:
        """These bags, then an NA bag of at most `most` instances for each related pair read the other way round.

        A reverse that is among these pairs, or the `taken` ones, has a label of its own and is passed over.
        """
        known = {*self.pairs, *taken}
        turned = self.select(self.related & np.array([pair[::-1] not in known for pair in self.pairs]))
        sizes = turned.sizes.clip(max=most)
        return replace(
            self,
            instances=self.instances + [turned.instances[i].reversed() for i in ranges(turned.starts, sizes).tolist()],
            sizes=np.append(self.sizes, sizes),
            pairs=self.pairs + [(tail, head) for head, tail in turned.pairs],
            labels=np.vstack([self.labels, np.tile(np.array(self.relations) == NA, (len(turned), 1))]),
        )


def _renumbered(links: np.ndarray, kept: np.ndarray, count: int) -> np.ndarray:
    """The `links` to those of `count` instances that are `kept`, each now leading to its place in `kept`."""
    places = np.full(count, -1)
    places[kept] = np.arange(len(kept))
    links = np.column_stack([links[:, :2], places[links[:, 2]]])
    return links[links[:, 2] >= 0]


_REPORTS = {
    "unused": "%d records label no pair of entities, and were left out.",
    "repeated": "%d rows repeat a sentence and its pair. Each was merged with the first, keeping both labels.",
    "denied": "%d sentences are labelled NA where others give their pair a relation, and were left out.",
    "overruled": "%d pairs are labelled both NA and with a relation. The relation was kept.",
}


def labelled_pairs(record: Record) -> Iterator[tuple[int, Mention, str, Mention]]:
    """Each triple with its place in the record, then the negatives that a complete record implies, at place -1.

    Those stay within a sentence, as extraction's pairs do. A document's would number the square of its mentions.
    """
    triples = record.triples or ()
    for place, triple in enumerate(triples):
        yield place, triple.head, triple.relation, triple.tail
    if record.complete and (mentions := record.mentions):
        listed = {(triple.head.entity, triple.tail.entity) for triple in triples}
        passages = Passages(record.text, (mention.span for mention in mentions))
        for _, together in groupby(mentions, passages.around):
            named = [(mention.entity, mention) for mention in together]
            for (head_entity, head), (tail_entity, tail) in permutations(named, 2):
                if head_entity != tail_entity and (head_entity, tail_entity) not in listed:
                    yield -1, head, NA, tail
