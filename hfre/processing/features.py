"""A mention of a pair as a set of hashed binary features. A saved factor graph depends on these exact strings."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self
from zlib import crc32

import numpy as np
import torch

from hfre.data.bags.ragged import ranges, starts_of
from hfre.data.bags.table import Instance
from hfre.errors import InputError
from hfre.processing.words import WORD
from hfre.records import Span

_REACH = 250  # characters read on either side of each entity, so that a long text costs no more than a short one
_LONGEST_NAME = 60  # characters


@dataclass
class Features:
    """The distinct feature hashes of one instance after another."""

    hashes: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, instances: Iterable[Instance]) -> Self:
        hashes, counts = array("I"), array("q")
        for instance in instances:
            own = {crc32(name.encode("utf-8", "replace")) for name in feature_names(instance)}
            hashes.extend(own)
            counts.append(len(own))
        return cls(np.asarray(hashes), np.asarray(counts))

    @cached_property
    def starts(self) -> np.ndarray:
        return starts_of(self.counts)

    def __getitem__(self, chosen: np.ndarray | slice) -> Self:
        return type(self)(self.hashes[ranges(self.starts[chosen], self.counts[chosen])], self.counts[chosen])

    def only(self, wanted: np.ndarray) -> Self:
        """The same instances, with no features but the `wanted` hashes."""
        kept = np.isin(self.hashes, wanted)
        return type(self)(self.hashes[kept], np.add.reduceat(kept, self.starts, dtype=np.int64))

    def commonest(self, bag_of: np.ndarray, most: int, fewest_bags: int = 1) -> np.ndarray:
        """The hashes that are found in the most bags, in rising order. Of those that tie, all or none are taken."""
        keys = np.sort((bag_of.repeat(self.counts) << 32) | self.hashes)
        hashes, bags = np.unique(keys[np.diff(keys, prepend=-1) > 0].astype(np.uint32), return_counts=True)
        if len(hashes) > most:
            fewest_bags = max(fewest_bags, np.sort(bags)[-most - 1] + 1)
        return hashes[bags >= min(fewest_bags, bags.max())]

    def batch(self, sizes: np.ndarray) -> dict[str, torch.Tensor]:
        """The keywords of `FactorGraphModel.forward`, for bags of `sizes` instances."""
        arrays = {"features": self.hashes, "feature_counts": self.counts, "bag_sizes": sizes}
        return {name: torch.from_numpy(values.astype(np.int64)) for name, values in arrays.items()}


def feature_names(instance: Instance) -> list[str]:
    """A parse, if there is one, is `meta["dependencies"]`: `[start, end, governor's index, label]` for each word."""
    text, head, tail = instance.text, instance[1:3], instance[3:5]
    ((first_start, first_end), one), ((second_start, second_end), other) = sorted([(head, "H"), (tail, "T")])
    before = ["^", *_words(text[max(0, first_start - _REACH) : first_start])]
    after = [*_words(text[second_end : second_end + _REACH]), "$"]
    if second_start - first_end <= 2 * _REACH:
        between = _words(text[first_end:second_start])
    else:
        between = _words(f"{text[first_end : first_end + _REACH]} … {text[second_start - _REACH : second_start]}")
    middle = [one, *between, other]
    layout = f"layout {one} {len(between).bit_length()}"

    names = [layout, *(f"word {word}" for word in (*before, *between, *after))]
    names += [f"between {one} {word}" for word in between]
    names += [f"pair {left} {right}" for left, right in pairwise([before[-1], *middle, after[0]])]
    for role, left, right in ((one, before, [*middle[1:], *after]), (other, [*before, *middle[:-1]], after)):
        names += [f"left {role} {' '.join(left[-2:])}", f"right {role} {' '.join(right[:2])}"]
        names += [f"near {role} {word}" for word in (*left[-3:], *right[:3])]
    if len(between) <= 8:
        phrase = " ".join(middle)
        names += [f"phrase {phrase}", f"phrase {before[-1]} {phrase}", f"phrase {phrase} {after[0]}"]
    for (start, end), role in ((head, "H"), (tail, "T")):
        name = _words(text[start : min(end, start + _LONGEST_NAME)])
        spelt = f"^{' '.join(name)}$"
        shape = [f"length {role} {min(len(name), 4)}", f"ending {role} {spelt[-4:]}"]
        names += [*shape, *(f"{layout} {part}" for part in shape), *(f"name {role} {word}" for word in name)]
        names += [f"letters {role} {spelt[first : first + 4]}" for first in range(len(spelt) - 4)]
    if any(types := (instance.head_type, instance.tail_type)):
        names += [f"type H {types[0]}", f"type T {types[1]}", f"types {types[0]} {types[1]}"]
    if isinstance(instance.meta, dict) and (parse := instance.meta.get("dependencies")):
        names += _path_features(text, head, tail, parse)
    return names


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold().replace("_", " "))


def _path_features(text: str, head: Span, tail: Span, parse: Sequence[Sequence[Any]]) -> list[str]:
    """The dependency path from the head up to the entities' lowest common governor, and down to the tail."""
    try:
        up, down = list(_governors(head, parse)), list(_governors(tail, parse))
        top = next((index for index in up if index in down), None)
        if top is None:
            return []
        up, down = up[: up.index(top)], down[: down.index(top)][::-1]
        arcs = [f"<{parse[index][3]}" for index in up] + [f">{parse[index][3]}" for index in down]
        words = [text[parse[index][0] : parse[index][1]].casefold() for index in [*up, top, *down][1:-1]]
    except (TypeError, IndexError, KeyError) as error:
        raise InputError(
            f"The meta.dependencies of {text[:40]!r} is no parse. Give [start, end, governor, label] for each word."
        ) from error
    return [f"path {' '.join(arcs)}", f"path {' '.join(arcs + words)}", *(f"on path {step}" for step in arcs + words)]


def _governors(mention: Span, parse: Sequence[Sequence[Any]]) -> Iterator[int]:
    """The mention's highest word, and then each word above it."""
    inside = [index for index, word in enumerate(parse) if word[0] < mention[1] and mention[0] < word[1]]
    index = next((index for index in reversed(inside) if parse[index][2] not in inside), -1)
    for _ in parse:  # bounded, since a faulty parse may hold a cycle
        if index < 0:
            return
        yield index
        index = parse[index][2]
