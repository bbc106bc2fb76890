"""Which names stand for one entity."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from hfre.records import Mention, normalise

log = logging.getLogger(__name__)


class Aliases:
    """Follows chains of (alias, name) pairs. An alias of two different entities merges with neither.

    Each of the table's names, and so its aliases, stands for the one id that its `mentions` have.
    """

    def __init__(self, pairs: Sequence[tuple[str, str]], mentions: Collection[Mention]) -> None:
        known = {mention.id for mention in mentions if mention.id}
        alike = Counter(map(normalise, known))
        self._cased_ids = {id for id in known if alike[normalise(id)] > 1}
        self._numeric_ids = set(filter(str.isdecimal, known)) - {m.id for m in mentions if m.id == m.text}
        self.spellings = {text for pair in pairs for text in pair} - known
        self._names = self._follow(pairs) if pairs else {}
        self._ids: dict[str, str] = {}
        ids = defaultdict(set)
        for mention in mentions:
            if mention.id and (name := self.name(mention.text)) and normalise(name) == normalise(mention.text):
                ids[name].add(self.key(mention.id))
        self._ids = {name: min(found) for name, found in ids.items() if len(found) == 1}
        if shared := sorted(ids.keys() - self._ids.keys()):
            log.warning("%d names have several ids, and their aliases joined none: %r first.", len(shared), shared[0])

    def key_of(self, mention: Mention) -> str:
        """What identifies the mention's entity."""
        key = self.key(mention.entity)
        # The count 12 is not the entity whose id is 12.
        return f"number:{key}" if not mention.id and key == mention.text and key in self._numeric_ids else key

    def key(self, entity: str) -> str:
        """What identifies the entity of an id or a normalised name."""
        name = self.name(entity)
        return self._ids.get(name, name) if name else entity

    def name(self, text: str) -> str | None:
        """The name or id that `text` stands for, as the table spells it; None if the table lacks it."""
        return self._names.get(self._form(text)) if self._names else None

    def _form(self, text: str) -> str:
        return text if text in self._cased_ids else normalise(text)

    def _follow(self, pairs: Sequence[tuple[str, str]]) -> dict[str, str]:
        import networkx

        names = {self._form(name): name for _, name in reversed(pairs)}
        # A chain ends at a name that leads no further, or in a circle, whose first name in the alphabet stands for it.
        groups = networkx.condensation(networkx.DiGraph([tuple(map(self._form, pair)) for pair in pairs]))
        reached: dict[int, list[str]] = {}
        for group in reversed(list(networkx.topological_sort(groups))):
            further = {end for target in groups[group] for end in reached[target]}
            reached[group] = sorted(further)[:2] or [min(groups.nodes[group]["members"])]  # two show that it is unclear
        ends = {alias: reached[group] for alias, group in groups.graph["mapping"].items()}
        if unclear := sorted(alias for alias, found in ends.items() if len(found) > 1):
            log.warning("%d aliases name several entities, and were not applied: %r first.", len(unclear), unclear[0])
        return names | {alias: names[min(found)] for alias, found in ends.items() if len(found) == 1}
