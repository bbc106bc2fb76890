"""One triple to a row, under the columns text, head, relation and tail."""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from hfre.data.formats import records
from hfre.data.mentions import label, relation_name
from hfre.data.tables import TRIPLE_COLUMNS, Columns, name_columns
from hfre.data.tally import Tally
from hfre.records import NA, Record

COLUMNS: Columns = {
    "text": ("sentence", "document", "content", "example"),
    **TRIPLE_COLUMNS,
    **{f"{role}_{part}": () for role in ("head", "tail") for part in ("start", "end")},
    **dict.fromkeys(("id", "source", "score", "noisy", "suggested", "complete", "meta"), ()),
}
_FLAGS = {"true": True, "false": False, "1": True, "0": False, "yes": True, "no": False}


def _named(row: Mapping[str, Any]) -> dict[str, Any]:
    """The row's filled cells, under the columns' own names."""
    names = row if row.keys() <= COLUMNS.keys() else name_columns([str(key) for key in row], COLUMNS)
    cells = zip(names, row.values(), strict=True)
    return {
        name: None if cell != cell or (isinstance(cell, str) and name != "text" and not cell.strip()) else cell
        for name, cell in cells
    }


def recognises(row: Mapping[str, Any]) -> bool:
    return "triples" not in row and {"text", "head", "tail"} <= _named(row).keys()


def is_labelled(row: Mapping[str, Any]) -> bool:
    return {"head", "relation", "tail"} <= _named(row).keys()


def _mention(row: dict[str, Any], role: str) -> Any:
    if isinstance(row.get(role), dict):
        return row[role]
    return {"text": row.get(role)} | {part: row.get(f"{role}_{part}") for part in ("start", "end", "id", "type")}


def _flag(cell: Any) -> Any:
    return _FLAGS.get(str(cell).strip().lower(), cell)


def _meta(row: dict[str, Any]) -> Any:
    """The `meta` column, which holds JSON, and the columns that hfre has no use for."""
    meta = row.get("meta")
    if isinstance(meta, str) and "complete" in row:
        meta = json.loads(meta)
    others = {name: cell for name, cell in row.items() if name and name not in COLUMNS and cell is not None}
    if not others:
        return meta
    return others | (meta if isinstance(meta, dict) else {} if meta is None else {"meta": meta})


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    row = _named(row)
    labelled = "relation" in row
    fields = {"text": row["text"], "id": row.get("id"), "source": row.get("source"), "meta": _meta(row)}
    head, tail, relation = _mention(row, "head"), _mention(row, "tail"), row.get("relation")
    if (
        row.get("head") is None
        and row.get("tail") is None
        and (not labelled or relation is None or relation_name(relation, tally) == NA)
    ):
        # A text with no pair is a negative example. In hfre's own tables, an empty `complete` marks it unlabelled.
        if labelled and row.get("complete", True) is not None:
            fields |= {"triples": [], "complete": _flag(row.get("complete"))}
        return records.parse(fields, tally)
    if not labelled:
        record = records.parse(fields, tally)
        record.entities = list(records.pair(record.text, head, tail, tally))
        return record
    score = label(row.get("score"))
    triple = {"head": head, "relation": relation, "tail": tail, "score": score and score.replace(",", ".")}
    triple |= {"noisy": _flag(row.get("noisy")), "suggested": row.get("suggested")}
    return records.parse(fields | {"triples": [triple], "complete": _flag(row.get("complete"))}, tally)


def merge(rows: Iterable[Record], by_id: bool = False) -> Iterator[Record]:
    """Join the rows that have one text (and with `by_id`, one id and source), in order of first appearance."""
    merged: dict[object, Record] = {}
    seen = set()
    for row in rows:
        key = (row.text, row.id, row.source) if by_id else row.text
        record = merged.setdefault(key, row)
        triples, row.triples = row.triples, None if row.triples is None else []
        for triple in triples or ():
            if (identity := (key, triple.head, triple.relation, triple.tail)) not in seen:
                seen.add(identity)
                if not record.triples and record is not row:
                    record.triples, record.complete = [], row.complete
                record.triples.append(triple)  # type: ignore[union-attr]
    yield from merged.values()
