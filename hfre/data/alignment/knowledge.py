"""What a table of facts says about a pair of entities, and when its silence can be trusted."""

import logging
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from hfre.data.io.facts import Fact, Name, names_in
from hfre.data.spans.words import accented_spellings
from hfre.errors import InputError
from hfre.records import NA, normalise

log = logging.getLogger(__name__)

_OFTEN, _SELDOM = 10, 0.2
_HUB = 100  # neighbours. Two such entities meet in many sentences, and are slow to compare


class KnowledgeBase:
    """Facts by entity. `names` holds every name and alias, with the entity as its id."""

    def __init__(
        self, facts: Sequence[Fact], aliases: Iterable[tuple[str, str]] = (), symmetric: Collection[str] = ()
    ) -> None:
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
        if unknown := symmetric and set(symmetric) - {relation for _, relation, _ in self.facts}:
            raise InputError(f"--symmetric names {min(unknown)!r}, which no fact has. Spell it as the table does.")
        self._chained_hubs: dict[tuple[str, str], bool] = {}
        self._one_way = _one_way_relations(self.facts) - {*symmetric, *(f.relation for f in facts if f.symmetric)}

    def relations(self, head: str, tail: str) -> tuple[str, ...]:
        return tails.get(tail, ()) if (tails := self._tails.get(head)) else ()

    def related(self, entities: Mapping[str, object]) -> list[tuple[str, str]]:
        """The ordered pairs of `entities` that have a fact, found without trying every pair."""
        tails = ((head, self._tails.get(head, {}).keys() & entities.keys()) for head in entities)
        return [(head, tail) for head, own in tails for tail in sorted(own - {head})]

    def is_unrelated(self, head: str, tail: str) -> bool:
        """Whether a pair with no fact is safe to label NA.

        It is not when a chain of two facts leads from head to tail, as from a town through a county to its country.
        Nor when a relation that may be symmetric holds the other way round. Other reversed facts teach direction.
        """
        if backwards := self.relations(tail, head):
            return self._one_way.issuperset(backwards)
        return not self._chained(head, tail)

    def _chained(self, first: str, last: str) -> bool:
        after, before = self._tails.get(first), self._heads.get(last)
        if not (after and before):
            return False
        if (chained := self._chained_hubs.get((first, last))) is None:
            chained = not after.keys().isdisjoint(before)
            if min(len(after), len(before)) >= _HUB:
                self._chained_hubs[first, last] = chained
        return chained


class _Entities:
    """Gives each name its entity: its id, or else the normalised name that it is, or is an alias of."""

    def __init__(self, facts: Sequence[Fact], aliases: Iterable[tuple[str, str]]) -> None:
        names = list(dict.fromkeys(name for fact in facts for name in names_in(fact)))
        aliases, normalised = list(aliases), {name.text: normalise(name.text) for name in names}
        accented = accented_spellings(normalised.values())
        for alias, _ in aliases:  # Leon, if it is short for Leon Berg, is not León
            accented.pop(normalise(alias), None)
        self._normalised = {text: accented.get(plain, plain) for text, plain in normalised.items()}
        pairs = [(alias, name, accented.get(normalise(name), normalise(name))) for alias, name in aliases]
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


def _one_way_relations(facts: Collection[tuple[str, str, str]]) -> set[str]:
    """The relations that the table often lists, and seldom both ways round."""
    listed = Counter(relation for _, relation, _ in facts)
    mutual = Counter(relation for head, relation, tail in facts if (tail, relation, head) in facts)
    return {NA} | {name for name, count in listed.items() if count >= _OFTEN and mutual[name] < _SELDOM * count}
