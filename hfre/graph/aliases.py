"""Which names stand for one entity."""

import logging
from collections import defaultdict
from collections.abc import Iterable

from hfre.records import Mention, normalise

log = logging.getLogger(__name__)


class Aliases:
    """Follows chains of (alias, name) pairs. An alias of two different entities merges with neither."""

    def __init__(self, pairs: Iterable[tuple[str, str]] = ()) -> None:
        names: dict[str, str] = {}
        self._targets: dict[str, set[str]] = defaultdict(set)
        for alias, name in pairs:
            names.setdefault(normalise(name), name)
            self._targets[normalise(alias)].add(normalise(name))
        self._ids: dict[str, str] = {}
        ends = {alias: self._ends(alias) for alias in self._targets}
        self._names = names | {alias: names[min(found)] for alias, found in ends.items() if len(found) == 1}
        if unclear := sorted(alias for alias, found in ends.items() if len(found) > 1):
            log.warning("%d aliases name several entities, and were not applied: %r first.", len(unclear), unclear[0])

    def _ends(self, alias: str) -> set[str]:
        """The names that `alias` leads to and that lead no further. In a circle, the first in the alphabet."""
        reached, waiting = {alias}, [alias]
        while waiting:
            further = self._targets.get(waiting.pop(), set()) - reached
            reached |= further
            waiting += further
        return {name for name in reached if self._targets.get(name, {name}) == {name}} or {min(reached)}

    def learn_ids(self, mentions: Iterable[Mention]) -> None:
        """Let each of the table's names, and so its aliases, stand for the one id that its `mentions` have."""
        ids = defaultdict(set)
        for mention in mentions:
            if mention.id and (name := self.name(mention.text)) and normalise(name) == normalise(mention.text):
                ids[name].add(self.key(mention.id))
        self._ids = {name: min(found) for name, found in ids.items() if len(found) == 1}
        if shared := sorted(ids.keys() - self._ids.keys()):
            log.warning("%d names have several ids, and their aliases joined none: %r first.", len(shared), shared[0])

    def key(self, entity: str) -> str:
        """What identifies the entity of an id or a normalised name."""
        name = self.name(entity)
        return self._ids.get(name, name) if name else entity

    def name(self, text: str) -> str | None:
        """The name or id that `text` stands for, as the table spells it; None if the table lacks it."""
        return self._names.get(normalise(text)) if self._names else None
