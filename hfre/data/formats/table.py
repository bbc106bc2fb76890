"""One triple to a row, under the columns text, head, relation and tail."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain
from typing import Any

import jiter

from hfre.data.formats import records
from hfre.data.io.tables import TRIPLE_COLUMNS, Columns, name_columns
from hfre.data.io.tally import Tally
from hfre.data.io.values import flag, label, relation_name
from hfre.records import NA, Mention, Record

TEXT_COLUMNS: Columns = {"text": ("sentence", "content", "document", "example"), "id": (), "source": (), "meta": ()}
COLUMNS: Columns = {
    **TEXT_COLUMNS,
    **TRIPLE_COLUMNS,
    **dict.fromkeys(
        ("head_start", "head_end", "tail_start", "tail_end", "score", "noisy", "suggested", "complete"), ()
    ),
}


@lru_cache(maxsize=16)
def _columns(header: tuple[Any, ...]) -> tuple[list[str], Columns]:
    """The header under the columns' own names, and the columns that count: without a pair, only the text's."""
    cells = [str(cell) for cell in header]
    known = COLUMNS if {"head", "tail"} <= set(name_columns(cells, COLUMNS)) else TEXT_COLUMNS
    return name_columns(cells, known), known


def _named(row: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """The known cells, with None for an empty one, and the other cells that are filled."""
    names, known = _columns(tuple(row))
    ours, others = {}, {}
    for name, cell in zip(names, row.values(), strict=True):
        if name != "text" and (not cell.strip() if isinstance(cell, str) else isinstance(cell, float) and cell != cell):
            cell = None
        if name in known:
            ours[name] = cell
        elif name and cell is not None:
            others[name] = cell
    return ours, others


def recognises(row: Mapping[str, Any]) -> bool:
    return "triples" not in row and {"text", "head", "tail"} <= _named(row)[0].keys()


def is_labelled(row: Mapping[str, Any]) -> bool:
    return {"head", "relation", "tail"} <= _named(row)[0].keys()


def mention_in(row: Mapping[str, Any], role: str) -> Any:
    if isinstance(row.get(role), dict | Mention):
        return row[role]
    return {"text": row.get(role)} | {part: row.get(f"{role}_{part}") for part in ("start", "end", "id", "type")}


def _meta(cells: dict[str, Any], others: dict[str, Any]) -> Any:
    """The `meta` column, which holds JSON in hfre's own tables, and the columns that hfre has no use for."""
    meta = cells.get("meta")
    if isinstance(meta, str) and "complete" in cells:
        meta = jiter.from_json(meta.encode())
    if not others:
        return meta
    return others | (meta if isinstance(meta, dict) else {} if meta is None else {"meta": meta})


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    cells, others = _named(row)
    fields = {"text": cells["text"], "id": cells.get("id"), "source": cells.get("source"), "meta": _meta(cells, others)}
    has_pair, relation = cells.get("head") is not None or cells.get("tail") is not None, cells.get("relation")
    head, tail = mention_in(cells, "head"), mention_in(cells, "tail")
    if "relation" not in cells:
        record = records.parse(fields, tally)
        record.entities = list(records.pair(record.text, head, tail, tally)) if has_pair else []
        return record
    if has_pair or (relation is not None and relation_name(relation, tally) != NA):
        score = label(cells.get("score"))
        triple = {"head": head, "relation": relation, "tail": tail, "score": score and score.replace(",", ".")}
        fields["triples"] = [triple | {"noisy": flag(cells.get("noisy")), "suggested": cells.get("suggested")}]
    elif relation is not None or cells.get("complete", True) is not None:  # an empty `complete` marks unlabelled text
        fields["triples"] = []
        if "complete" not in cells:
            tally.note("rows with no pair read as negative examples")
    return records.parse(fields | {"complete": flag(cells.get("complete"))}, tally)


def merge(rows: Iterable[Record], by_id: bool = False) -> Iterator[Record]:
    """Join the rows that have one text (and with `by_id`, one id and source), in order of first appearance."""
    merged: dict[object, Record] = {}
    seen, metas = set(), defaultdict(list)
    for row in rows:
        key = (row.text, row.id, row.source) if by_id else row.text
        record = merged.setdefault(key, row)
        if record is not row:
            metas[key].append(row.meta)
        triples, row.triples = row.triples, None if row.triples is None else []
        for triple in triples or ():
            if (identity := (key, triple.head, triple.relation, triple.tail)) not in seen:
                seen.add(identity)
                if not record.triples and record is not row:
                    record.triples, record.complete = [], row.complete
                record.triples.append(triple)  # type: ignore[union-attr]
    for key, later in metas.items():
        merged[key].meta = _joined([merged[key].meta, *later])
    yield from merged.values()


def _joined(cells: list[Any]) -> Any:
    """The one value that the rows have, or else each row's in a list. Dicts are joined key by key."""
    filled = [cell for cell in cells if cell is not None]
    if all(cell == filled[0] for cell in filled):
        return filled[0] if filled else None
    if not all(isinstance(cell, dict) for cell in filled):
        return cells
    columns = {name: [(cell or {}).get(name) for cell in cells] for name in dict.fromkeys(chain.from_iterable(filled))}
    return {name: _joined(column) for name, column in columns.items()}
