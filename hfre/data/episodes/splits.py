"""Which relations and examples are for training, development and testing."""

import json
import logging
import random
from typing import Any

from hfre.data.episodes.pool import Pool
from hfre.data.held_pairs import HeldPairs, NamedPair
from hfre.errors import InputError
from hfre.files import expanded

log = logging.getLogger(__name__)

PARTS = ("train", "dev", "test")


def read_splits(spec: str) -> dict[str, list[str]]:
    """`FILE:NAME` names one split in a JSON file of the form {NAME: {"train": [...], "dev": [...], "test": [...]}}."""
    path, _, name = str(spec).rpartition(":")
    if not expanded(path).is_file():
        raise InputError(f"--splits takes FILE:NAME, such as splits.json:relate, and {spec!r} names no file.")
    try:
        splits = json.loads(expanded(path).read_bytes())
    except ValueError as error:
        raise InputError(f"{path} is not JSON: {error}.") from error
    names = list(splits) if isinstance(splits, dict) else []
    if name not in names:
        raise InputError(f"{path} has no split named {name!r}. It has: {', '.join(names) or 'none'}.")
    split = splits[name]
    if not (isinstance(split, dict) and all(isinstance(split.get(part), list) for part in PARTS)):
        raise InputError(f"{path}: the split {name!r} needs a list of relations under each of {', '.join(PARTS)}.")
    parts = {part: list(dict.fromkeys(map(str, split[part]))) for part in PARTS}
    everything = [relation for part in PARTS for relation in parts[part]]
    if repeated := [relation for relation in everything if everything.count(relation) > 1]:
        raise InputError(f"{path}: {repeated[0]} is in two parts of {name!r}. Keep each relation in one.")
    return parts


def _without_pairs_of(test: Pool, pool: Pool) -> Pool:
    held = HeldPairs(NamedPair.of(triple) for _, triple in test.examples)
    kept = [record for record in pool.records if not any(NamedPair.of(t) in held for t in record.triples or ())]
    if removed := len(pool.records) - len(kept):
        log.warning("Removed %d training records whose entity pair is also in the test data.", removed)
    return Pool(kept, pool.name)


def _without_examples_of(dev: Pool, pool: Pool) -> Pool:
    held = {(record.text, triple.relation) for record, triple in dev.examples}
    kept = [r for r in pool.records if held.isdisjoint((r.text, triple.relation) for triple in r.triples or ())]
    if removed := len(pool.records) - len(kept):
        if not any(record.triples for record in kept):
            raise InputError("All the training examples are also in the development data. Leave out --dev.")
        log.warning("Removed %d training records that are also in the development data.", removed)
    return Pool(kept, pool.name)


def divide(
    data: Any, dev: Any = None, test: Any = None, format: str | None = None, splits: str | None = None
) -> tuple[Pool, Pool, Pool | None]:
    """The training, development and test examples."""
    pool = Pool.read(data, format)
    dev_pool, test_pool = (
        None if source is None else Pool.read(source, format, pool.relations) for source in (dev, test)
    )
    held_out: list[str] = []
    if splits is not None:
        parts = read_splits(splits)
        held_out = parts["dev"] + parts["test"]
        dev_pool = (dev_pool or pool).keep(parts["dev"])
        test_pool = test_pool and test_pool.keep(parts["test"])
        pool.keep(parts["train"])  # refuses data that lacks one of them
    elif dev_pool is None:
        pool = pool if test_pool is None else _without_pairs_of(test_pool, pool)
        if len(pool.relations) < 3:
            raise InputError(
                f"There are {len(pool.relations)} relations in {pool.name}, too few to hold some out. Add --dev FILE. "
                "To extract these relations, no training is needed: hfre extract TEXT --examples FILE."
            )
        largest = sorted(pool.relations, key=lambda name: -len(pool.by_relation[name]))[: len(pool.relations) // 2 + 1]
        held_out = random.Random(0).sample(largest, max(len(pool.relations) // 5, min(2, len(pool.relations) - 2)))
        dev_pool = pool.keep(held_out)
        log.info("Holding out %s for development.", ", ".join(sorted(held_out)))
    pool = pool.keep([relation for relation in pool.relations if relation not in held_out])
    if test_pool is not None:
        pool = _without_pairs_of(test_pool, pool)
    assert dev_pool is not None
    pool = _without_examples_of(dev_pool, pool)
    require_two_examples(pool)
    return pool, dev_pool, test_pool


def require_two_examples(pool: Pool) -> None:
    if all(len(rows) < 2 for rows in pool.by_relation.values()):
        raise InputError(
            f"No training relation in {pool.name} has two examples, so none can learn from another. Add more."
        )
