"""Making the ids of a facts table fit to identify its entities."""

from collections import defaultdict
from dataclasses import replace
from typing import TYPE_CHECKING

from hfre.data.io.values import shown
from hfre.data.spans.words import accented_spellings
from hfre.errors import InputError
from hfre.records import normalise

if TYPE_CHECKING:
    from hfre.data.io.facts import Fact

Named = set[tuple[str, str]]
"""Ids, each with a name that it has."""


def with_sound_ids(facts: list["Fact"]) -> list["Fact"]:
    by_relation = defaultdict[str, tuple[Named, Named]](lambda: (set(), set()))
    for fact in facts:
        if fact.head_id:
            by_relation[fact.relation][0].add((fact.head_id, fact.head))
        if fact.tail_id:
            by_relation[fact.relation][1].add((fact.tail_id, fact.tail))
    if not by_relation:
        return facts
    heads, tails = (set().union(*columns) for columns in zip(*by_relation.values(), strict=True))
    _require_one_numbering(heads, tails, fewest=1)
    for columns in by_relation.values():  # or `reports_to`, where ids agree, would hide `works_for`, where they clash
        _require_one_numbering(*columns, fewest=2)
    return _with_ids_filled(facts, heads | tails)


def _require_one_numbering(heads: Named, tails: Named, fewest: int) -> None:
    """Keys from two database tables collide, and would make a person and a firm one entity."""
    as_head, as_tail = (dict(sorted(pair for pair in column if pair[0].isdecimal())) for column in (heads, tails))
    shared = [id for id in as_head if id in as_tail]
    agreeing = {id for id, _ in heads & tails}
    clashes = [id for id in shared if id not in agreeing and normalise(as_head[id]) != normalise(as_tail[id])]
    if len(clashes) >= fewest and 2 * len(clashes) > len(shared):
        id = clashes[0]
        raise InputError(
            f"In the facts, the id {id} is {shown(as_head[id])} as a head and {shown(as_tail[id])} as a tail. "
            "One id is one entity in both columns: put a letter before each kind's numbers, as in p1 and c1."
        )


def _with_ids_filled(facts: list["Fact"], named: Named) -> list["Fact"]:
    """A name without an id takes the one that the table gives it elsewhere, unless it gives it several."""
    only: dict[str, str | None] = {}
    for id, name in named:
        key = normalise(name)
        only[key] = id if only.get(key, id) == id else None
    only = {plain: only[name] for plain, name in accented_spellings(only).items()} | only
    # Identified by its text, the count 12 would be the entity whose id is 12.
    only |= {id: f"number:{id}" for id, _ in named if id.isdecimal() and not only.get(id)}
    return [
        fact
        if fact.head_id and fact.tail_id
        else replace(
            fact, head_id=fact.head_id or only.get(fact.head_entity), tail_id=fact.tail_id or only.get(fact.tail_entity)
        )
        for fact in facts
    ]
