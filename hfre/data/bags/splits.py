"""Training, development and test bags that share no pair."""

import logging
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

import hfre.data
from hfre.data.bags.table import Bags
from hfre.data.held_pairs import HeldPairs, NamedPair
from hfre.errors import InputError
from hfre.records import NA

log = logging.getLogger(__name__)

DEV_EVERY = 10


def read_bags(data: Any, format: str | None = None, relations: Sequence[str] = (), for_training: bool = False) -> Bags:
    """`data` is `Bags`, or anything that `read_records` reads. Its relations are spelt as in `relations`."""
    bags = data
    if not isinstance(data, Bags):
        bags = Bags.from_records(hfre.data.read_records(data, format=format, relations=relations), for_training)
    if not len(bags):
        raise InputError("The data labels no pair of entities. Give records with triples, such as `hfre align` writes.")
    return bags


@dataclass
class BagSplits:
    """`train.relations` are the model's labels. The other parts begin with the same columns. `dev` may be empty."""

    train: Bags
    dev: Bags
    test: Bags | None
    removed: dict[str, int]

    @classmethod
    def read(
        cls, data: Any, dev: Any = None, test: Any = None, format: str | None = None, relations: Sequence[str] = ()
    ) -> Self:
        """Without `dev`, a tenth of the training pairs take its place. `relations` declares labels and their order."""
        train = read_bags(data, format, relations, for_training=True)
        dev, test = (
            None if part is None else read_bags(part, format, [*relations, *train.relations]) for part in (dev, test)
        )
        removed = {}
        if test is not None:
            train, removed["test_pairs_removed"] = _without(train, test, "training", "test")
        if test is not None and dev is not None:
            dev, removed["test_pairs_removed_from_dev"] = _without(dev, test, "development", "test")
        if dev is not None:
            train, removed["dev_pairs_removed"] = _without(train, dev, "training", "development")
        if not train.facts.any():
            raise InputError("No training pair has a relation other than NA, so there is nothing to learn.")
        if dev is None:
            held = _development_cut(train)
            train, dev = train.select(~held), train.select(held)
            log.info("Cut %d of %d pairs from the training data for development.", len(dev), len(held))

        declared = list(dict.fromkeys(relations))
        train = train.with_relations(declared if NA in declared else [NA, *declared])
        for name, seen in zip(train.relations, train.labels.sum(0), strict=True):
            if not seen and name == NA:
                log.warning("No training pair is labelled NA, so the model will see a relation in most pairs.")
            elif not seen:
                log.warning("The relation %r has no training rows, so the model cannot learn it.", name)
        if single := [name for name, seen in zip(train.relations, train.facts.sum(0), strict=True) if seen == 1]:
            log.warning("These relations have one training pair each. Are they misspelt? %s.", ", ".join(single[:10]))
        if not dev.facts.any():
            log.warning("There are no development facts, so the last round and a threshold of 0.5 are kept.")
        test = None if test is None else test.with_relations(train.relations)
        return cls(train, dev.with_relations(train.relations), test, removed)

    def summary(self) -> dict[str, Any]:
        """The data in JSON values, for the model card. The checksums tell a resumed run that it has changed."""
        checksum, spans_checksum = 0, zlib.crc32(repr(self.train.relations).encode())
        for part in (self.train, self.dev):
            checksum = zlib.crc32(part.labels.tobytes() + part.sizes.tobytes(), checksum)
            for instance in part.instances:
                checksum = zlib.crc32(instance.text.encode(errors="replace"), checksum)
                spans_checksum = zlib.crc32(b"%d %d %d %d" % instance[1:5], spans_checksum)
        return {
            "sentences": len(self.train.instances),
            "pairs": len(self.train),
            "facts": int(self.train.facts.sum()),
            "na_pairs": int((~self.train.related).sum()),
            "relations": len(self.train.relations) - 1,
            "dev_pairs": len(self.dev),
            **self.removed,
            "checksum": checksum,
            "spans_checksum": spans_checksum,
        }


def _without(bags: Bags, other: Bags, name: str, other_name: str) -> tuple[Bags, int]:
    taken, shared = HeldPairs(_named_pairs(other)), np.zeros(len(bags), bool)
    shared[bags.bag_of[[pair in taken for pair in _named_pairs(bags)]]] = True
    if shared.any():
        message = "%d pairs (%d sentences) are also in the %s data, and were removed from the %s data."
        log.warning(message, shared.sum(), bags.sizes[shared].sum(), other_name, name)
    return bags.select(~shared), int(shared.sum())


def _named_pairs(bags: Bags) -> Iterator[NamedPair]:
    for bag, (text, a, b, c, d, *_) in zip(bags.bag_of.tolist(), bags.instances, strict=True):
        yield NamedPair(bags.pairs[bag], text[a:b], text[c:d])


def _development_cut(bags: Bags) -> np.ndarray:
    """A mask over bags that takes a tenth of each relation's pairs, whatever the seed and the order of rows.

    A pair and its reverse share sentences, so they stay together. A relation with under five pairs gives none.
    """
    keys = [zlib.crc32("\t".join(sorted(pair)).encode(errors="replace")) for pair in bags.pairs]
    _, group_of = np.unique(keys, return_inverse=True)
    by_rarity = np.argsort(bags.labels.sum(0), kind="stable")
    rarest = np.full(group_of.max() + 1, len(by_rarity))
    np.minimum.at(rarest, group_of, bags.labels[:, by_rarity].argmax(1))
    held = np.zeros(len(rarest), bool)
    for relation in np.unique(rarest):
        held[np.flatnonzero(rarest == relation)[DEV_EVERY // 2 - 1 :: DEV_EVERY]] = True
    return held[group_of]
