"""The user's tables of facts, aliases and entity names."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, TypeVar

from hfre.data.io.reading import Source, is_path, local_path, parts_of
from hfre.data.io.rows import file_rows, memory_rows
from hfre.data.io.tables import TRIPLE_COLUMNS, Columns, Table, name_columns
from hfre.data.io.tally import BadRow, Rows, Tally
from hfre.data.spans.mentions import label, relation_name, shown
from hfre.errors import InputError
from hfre.records import normalise

_NAME = ("entity", "canonical", "canonical_name", "entity_name")
_ALIAS_COLUMNS: Columns = {"name": (*_NAME, "id", "entity_id"), "alias": ("aliases", "synonym", "synonyms")}
_ENTITY_COLUMNS: Columns = {
    "name": (*_NAME, "names", "entities", "text"),
    "id": ("entity_id",),
    "type": ("entity_type",),
}

Parsed = TypeVar("Parsed")


class Name(NamedTuple):
    """One way to write an entity. Names with the same `id` are aliases of each other."""

    text: str
    id: str | None = None
    type: str | None = None


@dataclass(slots=True, unsafe_hash=True)
class Fact:
    """A row of a facts table. The `_entity` properties identify its ends as `Mention.entity` does."""

    head: str
    relation: str
    tail: str
    head_id: str | None = None
    tail_id: str | None = None
    head_type: str | None = None
    tail_type: str | None = None

    @property
    def head_entity(self) -> str:
        return self.head_id or normalise(self.head)

    @property
    def tail_entity(self) -> str:
        return self.tail_id or normalise(self.tail)


def read_facts(source: Source) -> list[Fact]:
    """Facts from a table with the columns head, relation and tail, or from tuples or dicts of the three."""
    facts = list(_read(source, TRIPLE_COLUMNS, ("head", "relation", "tail"), _fact, "facts"))
    heads = {(fact.head_id, fact.head) for fact in facts if fact.head_id}
    tails = {(fact.tail_id, fact.tail) for fact in facts if fact.tail_id}
    _require_one_numbering(heads, tails)
    return _with_ids_filled(facts, heads | tails) if heads or tails else facts


def _require_one_numbering(heads: set[tuple[str, str]], tails: set[tuple[str, str]]) -> None:
    """Keys from two database tables collide, and would make a person and a firm one entity."""
    as_head, as_tail = (dict(sorted(pair for pair in column if pair[0].isdecimal())) for column in (heads, tails))
    shared = [id for id in as_head if id in as_tail]
    agreeing = {id for id, _ in heads & tails}
    clashes = [id for id in shared if id not in agreeing and normalise(as_head[id]) != normalise(as_tail[id])]
    if 2 * len(clashes) > len(shared):
        id = clashes[0]
        raise InputError(
            f"In the facts, the id {id} is {shown(as_head[id])} as a head and {shown(as_tail[id])} as a tail. "
            "One id is one entity in both columns: put a letter before each kind's numbers, as in p1 and c1."
        )


def _with_ids_filled(facts: list[Fact], named: set[tuple[str, str]]) -> list[Fact]:
    """A name without an id takes the one that the table gives it elsewhere, unless it gives it several."""
    only: dict[str, str | None] = {}
    for id, name in named:
        key = normalise(name)
        only[key] = id if only.get(key, id) == id else None
    return [
        fact
        if fact.head_id and fact.tail_id
        else replace(
            fact, head_id=fact.head_id or only.get(fact.head_entity), tail_id=fact.tail_id or only.get(fact.tail_entity)
        )
        for fact in facts
    ]


def read_aliases(source: Source) -> list[tuple[str, str]]:
    """(alias, name) pairs from a table with those columns, or from a dict of alias to name or of name to aliases.

    The name may be an entity's id. A cell may hold several aliases between `|` or `;`.
    """
    if isinstance(source, Mapping):
        source = [(key, value) if isinstance(value, str) else (value, key) for key, value in source.items()]
    return [pair for pairs in _read(source, _ALIAS_COLUMNS, ("alias", "name"), _aliases, "aliases") for pair in pairs]


def read_entities(source: Source) -> list[Name]:
    """Names from a list of strings, a file with one to a line, a table with a `name` column, or a facts table."""
    if not is_path(source):
        rows = memory_rows(source)
        return list(
            Tally("the given entities", "row").parse(rows, _parser(_ENTITY_COLUMNS, ("name",), _name), "entities")
        )
    with local_path(source) as path:  # type: ignore[arg-type]
        if not file_rows(path):
            if {"head", "relation", "tail"} <= set(Table(path, TRIPLE_COLUMNS).header):
                return list(dict.fromkeys(name for fact in read_facts(path) for name in names_in(fact)))
            table = Table(path, _ENTITY_COLUMNS)
            if "name" not in table.header or (table.header_row > 1 and len(table.header) == 1):
                return [Name(name) for name in table.single_column()]
        return list(_read(path, _ENTITY_COLUMNS, ("name",), _name, "entities"))


def names_in(fact: Fact) -> tuple[Name, Name]:
    return Name(fact.head, fact.head_id, fact.head_type), Name(fact.tail, fact.tail_id, fact.tail_type)


def _read(
    source: Source, columns: Columns, required: Sequence[str], parse: Callable[[Any, Tally], Parsed], what: str
) -> Iterator[Parsed]:
    if isinstance(source, list) and source and isinstance(source[0], list):
        source = [tuple(row) for row in source]
    rows: Rows
    for part in parts_of(source):
        if not is_path(part):
            tally = Tally(f"the given {what}", "row")
            yield from tally.parse(memory_rows(part), _parser(columns, required, parse), what)
            continue
        with local_path(part) as path:
            if keyed := file_rows(path):
                (rows, unit), parser = keyed, _parser(columns, required, parse)
            else:
                table = Table(path, columns)
                table.require(*required)
                rows, unit, parser = table, table.unit, parse
            tally = Tally(part, unit)
            yield from tally.parse(rows, parser, what)
        if not tally.rows:
            raise InputError(f"{part} has no rows. List the {what} under its header.")


def _parser(
    columns: Columns, order: Sequence[str], parse: Callable[[Any, Tally], Parsed]
) -> Callable[[Any, Tally], Parsed]:
    """`parse`, for rows that may be tuples, bare values, or mappings under other headers."""

    def parse_any(row: Any, tally: Tally) -> Parsed:
        if isinstance(row, Fact | Name):
            return row  # type: ignore[return-value]
        if isinstance(row, Mapping):
            return parse(dict(zip(name_columns(list(row), columns), row.values(), strict=True)), tally)
        cells = row if isinstance(row, tuple | list) else [row]
        if len(cells) != len(order):
            raise BadRow(f"{shown(row)} does not fit. Give {', '.join(order)}.")
        return parse(dict(zip(order, cells, strict=True)), tally)

    return parse_any


def _optional(cell: Any) -> str | None:
    return (label(cell) or "").strip() or None if cell else label(cell)


def _filled(row: Mapping[str, Any], column: str) -> str:
    if not (cell := _optional(row[column])):
        raise BadRow(f"the {column} is empty. Fill it in, or remove the row.")
    return cell


def _fact(row: Mapping[str, Any], tally: Tally) -> Fact:
    fact = Fact(_filled(row, "head"), relation_name(row["relation"], tally), _filled(row, "tail"))
    if len(row) > 3:
        fact.head_id, fact.tail_id = _optional(row.get("head_id")), _optional(row.get("tail_id"))
        fact.head_type, fact.tail_type = _optional(row.get("head_type")), _optional(row.get("tail_type"))
    return fact


def _aliases(row: Mapping[str, Any], tally: Tally) -> list[tuple[str, str]]:
    name, cell = _filled(row, "name"), row["alias"]
    aliases = cell if isinstance(cell, list | tuple | set) else re.split("[|;]", label(cell) or "")
    return [(alias, name) for alias in map(_optional, aliases) if alias]


def _name(row: Mapping[str, Any], tally: Tally) -> Name:
    return Name(_filled(row, "name"), _optional(row.get("id")), _optional(row.get("type")))
