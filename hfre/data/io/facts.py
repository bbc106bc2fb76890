"""The user's tables of facts, aliases and entity names."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from hfre.data.io.fact_ids import with_sound_ids
from hfre.data.io.reading import Source, is_path, local_path, parts_of
from hfre.data.io.rows import file_rows, memory_rows
from hfre.data.io.tables import TRIPLE_COLUMNS, Columns, Table, name_columns
from hfre.data.io.tally import BadRow, Rows, Tally
from hfre.data.io.values import flag, label, relation_name, shown
from hfre.errors import InputError
from hfre.records import normalise

_TRIPLE = "head", "relation", "tail"
_FACT_COLUMNS: Columns = {**TRIPLE_COLUMNS, "symmetric": ()}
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
    symmetric: bool = False

    @property
    def head_entity(self) -> str:
        return self.head_id or normalise(self.head)

    @property
    def tail_entity(self) -> str:
        return self.tail_id or normalise(self.tail)


def read_facts(source: Source) -> list[Fact]:
    """Facts from a table with the columns head, relation and tail, or from tuples or dicts of the three."""
    return with_sound_ids(list(_read(source, _FACT_COLUMNS, _TRIPLE, _fact, "facts")))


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
        rows = [row for _, row in memory_rows(source)]
        if rows and _is_fact(rows[0]):
            return _names_of_facts(rows)
        parser = _parser(_ENTITY_COLUMNS, ("name",), _name)
        return list(Tally("the given entities", "row").parse(enumerate(rows, 1), parser, "entities"))
    with local_path(source) as path:  # type: ignore[arg-type]
        if keyed := file_rows(path):
            if any(_is_fact(row) for _, row in islice(keyed[0], 1)):
                return _names_of_facts(path)
        elif set(_TRIPLE) <= set(Table(path, TRIPLE_COLUMNS).header):
            return _names_of_facts(path)
        else:
            table = Table(path, _ENTITY_COLUMNS)
            if "name" not in table.header or (table.header_row > 1 and len(table.header) == 1):
                return [Name(name) for name in table.single_column("name")]
        return list(_read(path, _ENTITY_COLUMNS, ("name",), _name, "entities"))


def _is_fact(row: Any) -> bool:
    if isinstance(row, Mapping):
        return set(_TRIPLE) <= set(name_columns(list(row), TRIPLE_COLUMNS))
    return isinstance(row, Fact)


def _names_of_facts(source: Source) -> list[Name]:
    return list(dict.fromkeys(name for fact in read_facts(source) for name in names_in(fact)))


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


def _id(cell: Any) -> str | None:
    """pandas saves 7 as 7.0 in a column that has an empty cell."""
    id = _optional(cell)
    return id[:-2] if id and id.endswith(".0") and id[:-2].isdecimal() else id


def _filled(row: Mapping[str, Any], column: str) -> str:
    if not (cell := _optional(row[column])):
        raise BadRow(f"the {column} is empty. Fill it in, or remove the row.")
    return cell


def _fact(row: Mapping[str, Any], tally: Tally) -> Fact:
    fact = Fact(_filled(row, "head"), relation_name(row["relation"], tally), _filled(row, "tail"))
    if len(row) > 3:
        fact.head_id, fact.tail_id = _id(row.get("head_id")), _id(row.get("tail_id"))
        fact.head_type, fact.tail_type = _optional(row.get("head_type")), _optional(row.get("tail_type"))
        fact.symmetric = flag(row.get("symmetric")) is True
    return fact


def _aliases(row: Mapping[str, Any], tally: Tally) -> list[tuple[str, str]]:
    name, cell = _filled(row, "name"), row["alias"]
    aliases = cell if isinstance(cell, list | tuple | set) else re.split("[|;]", label(cell) or "")
    return [(alias, name) for alias in map(_optional, aliases) if alias]


def _name(row: Mapping[str, Any], tally: Tally) -> Name:
    return Name(_filled(row, "name"), _id(row.get("id")), _optional(row.get("type")))
