"""FewRel: one JSON object from each relation to its rows. A row's first-listed mention is the gold one."""

from collections.abc import Mapping
from typing import Any

from hfre.data.io.tally import BadRow, Rows, Tally
from hfre.data.io.values import relation_name
from hfre.data.spans.mentions import Tokens
from hfre.records import Record, Triple


def recognises(row: Mapping[str, Any]) -> bool:
    return {"tokens", "h", "t"} <= row.keys() and not isinstance(row["h"], dict)


def is_grouped(document: Mapping[str, Any]) -> bool:
    """Whether a JSON object holds rows under their relations, rather than being a row itself."""
    return (
        bool(document)
        and all(isinstance(rows, list) for rows in document.values())
        and not document.keys() & {"tokens", "token"}
    )


def ungrouped(document: Mapping[str, Any]) -> Rows:
    for relation, rows in document.items():
        for number, row in enumerate(rows, 1):
            usable = isinstance(row, dict)
            yield (
                f"row {number} of {relation}",
                {"relation": relation} | row if usable else BadRow("not an object. Mend or remove it."),
            )


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    tokens = Tokens(row["tokens"])
    head, tail = (tokens.mention(places[0][0], places[0][-1] + 1, tally, id) for _, id, places in (row["h"], row["t"]))
    return Record(tokens.text, [Triple(head, relation_name(row["relation"], tally), tail)])
