"""What a table of facts says about a pair of entities, and when its silence can be trusted."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from hfre.data.facts import Fact, Name, names_in
from hfre.records import NA, normalise

log = logging.getLogger(__name__)

# A relation counts as one-way when, of at least this many entities that recur in it, few take both roles.
_RECURRING, _IN_BOTH_ROLES = 10, 0.3


class KnowledgeBase:
    """Facts by entity. `names` holds every name and alias, with the entity as its id."""

    def __init__(self, facts: Sequence[Fact], aliases: Iterable[tuple[str, str]] = ()) -> None:
        entities = _Entities(facts, aliases)
        self.names = entities.names
        self.facts: dict[tuple[str, str, str], Fact] = {}
        self._tails: dict[str, dict[str, tuple[str, ...]]] = defaultdict(dict)
        self._heads: dict[str, set[str]] = defaultdict(set)
        for fact in facts:
            head, tail = entities.of(fact.head, fact.head_id), entities.of(fact.tail, fact.tail_id)
            if self.facts.setdefault((head, fact.relation, tail), fact) is fact:
                self._tails[head][tail] = (*self.relations(head, tail), fact.relation)
                if fact.relation != NA:
                    self._heads[tail].add(head)
        self._one_way = _one_way_relations(self.facts)

    def relations(self, head: str, tail: str) -> tuple[str, ...]:
        return tails.get(tail, ()) if (tails := self._tails.get(head)) else ()

    def is_unrelated(self, head: str, tail: str) -> bool:
        """Whether a pair with no fact is safe to label NA.

        It is not when a chain of two facts joins it, as a town and its country are joined through a county. Nor
        when it has a fact the other way round, unless the table shows that relation to run one way only.
        """
        if backwards := self.relations(tail, head):
            return self._one_way.issuperset(backwards)
        return not (self._chained(head, tail) or self._chained(tail, head))

    def _chained(self, first: str, last: str) -> bool:
        after, before = self._tails.get(first), self._heads.get(last)
        return bool(after and before and not after.keys().isdisjoint(before))


class _Entities:
    """Gives each name its entity: its id, or else the normalised name that it is, or is an alias of."""

    def __init__(self, facts: Sequence[Fact], aliases: Iterable[tuple[str, str]]) -> None:
        names = list(dict.fromkeys(name for fact in facts for name in names_in(fact)))
        self._normalised = {name.text: normalise(name.text) for name in names}
        pairs = [(alias, name, normalise(name)) for alias, name in aliases]
        targets = defaultdict(set)
        for alias, _, target in pairs:
            targets[normalise(alias)].add(target)
        self._merged = {alias: found.pop() for alias, found in targets.items() if len(found) == 1}
        self.names = [Name(name.text, self.of(name.text, name.id), name.type) for name in names]
        if pairs:
            self._add_aliases(pairs)

    def of(self, name: str, id: str | None) -> str:
        return id or self._merged.get(self._normalised[name], self._normalised[name])

    def _add_aliases(self, pairs: list[tuple[str, str, str]]) -> None:
        by_key, unknown = defaultdict(list), []
        for name in self.names:
            by_key[name.id].append(name)
            by_key[self._normalised[name.text]].append(name)
        for alias, written, target in pairs:
            if not (named := by_key.get(written) or by_key.get(target)):
                unknown.append(written)
            for name in dict.fromkeys(named or ()):
                self.names.append(Name(alias, name.id, name.type))
                if name.id == target:  # the facts may know the entity only by its alias
                    self.names.append(Name(written, name.id, name.type))
        if unknown:
            log.warning(f"{len(unknown):,} aliases are of names that no fact has, such as {unknown[0]!r}.")


def _one_way_relations(facts: Iterable[tuple[str, str, str]]) -> set[str]:
    """A mutual relation that is listed once per pair has its recurring entities in both roles about half the time."""
    roles: dict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
    for head, relation, tail in facts:
        heads, tails = roles[relation]
        heads.append(head)
        tails.append(tail)
    one_way = {NA}
    for relation, (heads, tails) in roles.items():
        recurring = sum(count > 1 for count in Counter(heads + tails).values())
        if recurring >= _RECURRING and len(set(heads) & set(tails)) < _IN_BOTH_ROLES * recurring:
            one_way.add(relation)
    return one_way
