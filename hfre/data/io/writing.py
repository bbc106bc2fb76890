"""Writing records, in the format that the file's suffix names."""

import io
import json
import logging
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, repeat
from pathlib import Path
from typing import Any

from hfre.data.bags.table import labelled_pairs
from hfre.data.io.reading import read_records
from hfre.data.io.rows import is_table
from hfre.data.io.table_writing import MAX_CELL, write_table
from hfre.data.io.tables import TABLE_SUFFIXES
from hfre.data.spans.passages import Passages
from hfre.files import PathLike, require_suffix, require_writable, whole_file
from hfre.records import NA, Record, Triple

log = logging.getLogger(__name__)

SUFFIXES = (".jsonl", ".json", *TABLE_SUFFIXES, ".parquet")
_HEADER = (
    *("id", "text", "head", "relation", "tail", "score", "head_start", "head_end", "tail_start", "tail_end"),
    *("head_id", "tail_id", "head_type", "tail_type", "noisy", "suggested", "complete", "source", "meta"),
)


def _plain(value: Any) -> Any:
    """NumPy values and dates in `meta`, as JSON can hold them."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


to_json = json.JSONEncoder(ensure_ascii=False, default=_plain).encode
# JSON allows these raw, but many tools take them for line ends.
_LINE_BREAKS = {"\x85": "\\u0085", "\u2028": "\\u2028", "\u2029": "\\u2029"}


def one_line(value: Any) -> str:
    """JSON that no tool takes for several lines."""
    line = to_json(value)
    for character, escaped in _LINE_BREAKS.items():
        line = line.replace(character, escaped)
    return line


def record_line(record: Record) -> str:
    """One record as a line of JSON Lines, with its line end."""
    return one_line(record.to_dict()) + "\n"


def check_output(out: PathLike | None, overwrite: bool = False) -> None:
    """Raise now if `write_records` would refuse this path, before any long work."""
    if out is not None and str(out) != "-":
        require_suffix(out, SUFFIXES)
        require_writable(out, overwrite)


def print_in_utf8() -> None:
    """Whatever the locale's encoding, which may lack the letters of a user's text."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")


def write_records(records: Iterable[Record], out: PathLike | None = None, *, overwrite: bool = False) -> None:
    """Stream records to a file, which appears only once it is whole, or as JSON Lines to standard output."""
    check_output(out, overwrite)
    records = read_records(records) if is_table(records) else records
    if out is None or str(out) == "-":
        print_in_utf8()
        for record in records:
            sys.stdout.write(record_line(record))
            sys.stdout.flush()
        return
    suffix = Path(out).suffix.lower()
    if suffix in TABLE_SUFFIXES:
        write_table(out, _HEADER, (row for record in records for row in _table_rows(record)), overwrite)
        return
    with whole_file(out, overwrite) as partial:
        if suffix == ".parquet":
            from hfre.data.io.arrow import write_parquet

            write_parquet(records, partial)
            return
        with partial.open("w", encoding="utf-8", newline="") as stream:
            stream.writelines(map(record_line, records) if suffix == ".jsonl" else _json_array(records))


def _json_array(records: Iterable[Record]) -> Iterator[str]:
    yield "["
    for index, record in enumerate(records):
        yield ("," if index else "") + "\n" + record_line(record)[:-1]
    yield "\n]\n"


def _table_rows(record: Record) -> Iterator[list[Any]]:
    """A row per triple, or one for a text with none."""
    complete = None if record.triples is None else record.complete
    meta = None if record.meta is None else to_json(record.meta)
    metas = chain([meta], repeat(None if meta and len(meta) > MAX_CELL else meta))  # or the file grows as its square
    for start, end, triples in _passages(_with_implied_pairs(record)):
        first, last = [record.id, record.text[start:end]], [complete, record.source]
        if not triples:
            yield [*first, *[None] * (len(_HEADER) - 5), *last, next(metas)]
        for triple in triples:
            head, tail = triple.head, triple.tail
            offsets = [offset - start for offset in (*head.span, *tail.span)]
            details = [head.id, tail.id, head.type, tail.type, triple.noisy, triple.suggested]
            yield [*first, head.text, triple.relation, tail.text, triple.score, *offsets, *details, *last, next(metas)]


def _with_implied_pairs(record: Record) -> Record:
    """A table has no `entities`, so the negatives that they imply are spelt out."""
    if not (record.complete and record.entities) or record.mentions == replace(record, entities=[]).mentions:
        return record
    implied = [Triple(head, NA, tail) for place, head, _, tail in labelled_pairs(record) if place < 0]
    return replace(record, triples=[*(record.triples or ()), *implied]) if implied else record


def _passages(record: Record) -> Iterator[tuple[int, int, list[Triple]]]:
    """The whole text, or if no cell can hold it, each sentence with its triples."""
    if len(record.text) <= MAX_CELL:
        yield 0, len(record.text), record.triples or []
        return
    log.warning(f"{record.source or record.id or 'A text'} is too long for a cell: its rows hold single sentences.")
    sentences = Passages(record.text)
    passages = {span: list[Triple]() for span in sentences.spans}
    for triple in record.triples or ():
        passages.setdefault(sentences.around(triple.head, triple.tail), []).append(triple)
    for (start, end), triples in sorted(passages.items()):
        yield start, end, triples
