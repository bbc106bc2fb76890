"""From any source to records: find the container, recognise the format, parse each row."""

import logging
import os
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

from hfre.data.formats import FORMATS, KEYED_FORMATS, TEXT_FORMATS, deepke, records, table
from hfre.data.io.downloads import download, is_named
from hfre.data.io.labels import read_label_map, with_label_map
from hfre.data.io.rows import file_rows, has_rows, is_table, memory_rows
from hfre.data.io.spellings import Spellings
from hfre.data.io.tables import TABLE_SUFFIXES, Table
from hfre.data.io.tally import BadRow, Rows, Tally
from hfre.data.io.text import existing_file, inner_suffix, read_start
from hfre.data.io.values import shown
from hfre.errors import InputError
from hfre.files import PathLike
from hfre.records import Record

log = logging.getLogger(__name__)

Source = PathLike | Record | Iterable[Any]
"""A path, a named source, a `datasets.Dataset`, records or dicts, or a list of any of these."""


def read_records(
    source: Source,
    *,
    format: str | None = None,
    labels: PathLike | None = None,
    relations: Iterable[str] = (),
    strict: bool = False,
) -> Iterator[Record]:
    """Yield checked records, with every mention located, from any known format.

    Args:
        source: A path (`-` is standard input), a named source such as `fewrel:val_wiki`, a `datasets.Dataset`,
            records or dicts, or a list of any of these.
        format: A name from `hfre.data.FORMATS`. By default the content tells.
        labels: A label map, which names numbered relations.
        relations: Known names, whose spelling wins over the source's, as `works_for` over `Works for`.
        strict: Stop at the first bad row, even in an input large enough for a few to be skipped.
    """
    format = checked_format(format)
    new_tally = partial(Tally, strict=strict, respell=Spellings(relations))  # all the parts spell a relation alike
    found = chain.from_iterable(_read_part(part, format, new_tally) for part in parts_of(source))
    return found if labels is None else with_label_map(found, read_label_map(labels))


def checked_format(format: str | None) -> str | None:
    name = format and format.lower().replace("_", "-")
    if name in (None, "json", "jsonl", "csv", "tsv", "xlsx", "parquet"):  # containers, which the content tells apart
        return None
    if name not in FORMATS:
        raise InputError(f"There is no format {format!r}. Choose from {', '.join(sorted(FORMATS))}.")
    return name


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def parts_of(source: Source) -> Iterator[Any]:
    """Split a source into paths and collections of rows."""
    if is_path(source) or isinstance(source, Mapping) or is_table(source):
        yield source
    elif isinstance(source, Record):
        yield [source]
    elif not isinstance(source, Iterable):
        raise InputError(f"Cannot read {shown(source)}. Pass a path, a Dataset, or a list of records.")
    else:
        items = iter(source)
        for first in items:
            if is_path(first) or isinstance(first, list) or is_table(first):
                yield from parts_of(first)
            else:
                yield chain([first], items)


@contextmanager
def local_path(source: PathLike, or_folder: bool = False) -> Iterator[Path]:
    """A path that can be opened more than once: a pipe is copied, and a named source is downloaded."""
    if is_named(source):
        yield download(str(source))
    elif str(source) != "-" and not (path := existing_file(source, or_folder)).is_fifo():
        yield path
    else:
        with (
            nullcontext(sys.stdin.buffer) if str(source) == "-" else path.open("rb") as pipe,
            tempfile.TemporaryDirectory() as folder,
        ):
            with Path(folder, "input").open("wb") as copy:
                shutil.copyfileobj(pipe, copy)
            yield Path(copy.name)


def _read_part(part: Any, format: str | None, new_tally: Callable[..., Tally]) -> Iterator[Record]:
    if not is_path(part):
        yield from parse_rows(memory_rows(part), new_tally("the given records", "row"), format)[1]
        return
    with local_path(part, or_folder=True) as path:
        if inner_suffix(path) in (".pdf", ".docx", ".html", ".htm"):
            raise InputError(f"{part} is a document, which only extract and align take. Give a table or records here.")
        tally = new_tally("standard input" if str(part) == "-" else part)
        format, found = read_file(path, tally, format)
        count = triples = 0
        for record in found:
            count, triples = count + 1, triples + len(record.triples or ())
            yield record
        log.info(f"{tally.name}: read {count:,} records with {triples:,} triples ({format} format).")


def text_format(path: Path) -> str | None:
    """The format of a folder or a file that holds no keyed rows, if it has one."""
    if path.is_dir():
        if not any(path.rglob("*.ann")):
            raise InputError(f"{path} is a folder with no brat files. Name the data files in it.")
        return "brat"
    if path.suffix in (".txt", ".ann") and path.with_suffix(".ann").is_file():
        return "brat"
    if has_rows(path):
        return None
    start = read_start(path)
    return next((name for name, module in TEXT_FORMATS.items() if module.recognises(start)), None)


def read_file(path: Path, tally: Tally, format: str | None, merge: bool = True) -> tuple[str, Iterator[Record]]:
    """A file's format and records. With `merge` it must hold labels, and a table's rows join by their text."""
    format = text_format(path) if format is None or path.is_dir() else format
    if format in TEXT_FORMATS:
        return format, tally.parse(FORMATS[format].rows(path), FORMATS[format].parse, format)
    if keyed := file_rows(path):
        rows, tally.unit = keyed
        return parse_rows(rows, tally, format, merge)
    sheet = Table(path, {**table.COLUMNS, **deepke.COLUMNS})
    if merge and not sheet.header and path.suffix.lower() not in TABLE_SUFFIXES:
        raise InputError(
            f"{tally.name} is empty or in no known format. A table needs the header text,head,relation,tail; "
            f"otherwise name the format with --format ({', '.join(sorted(FORMATS))})."
        )
    if merge and (not sheet.header or {"head", "relation", "tail"} & set(sheet.header)):
        sheet.require("text", "head", "relation", "tail")
    else:
        sheet = sheet if {"head", "tail"} <= set(sheet.header) else Table(path, table.TEXT_COLUMNS)
        sheet.require("text")
    tally.unit = sheet.unit
    return parse_rows(sheet, tally, format or ("deepke" if deepke.recognises(sheet.header) else "table"), merge)


def parse_rows(rows: Rows, tally: Tally, format: str | None, merge: bool = True) -> tuple[str, Iterator[Record]]:
    """The format and records of keyed rows. The first row that fits a format decides for all."""
    if format in TEXT_FORMATS:
        raise InputError(f"The {format} format is read from a file. Pass its path.")
    rows, seen = iter(rows), []
    for position, row in islice(rows, 20):
        seen.append((position, row))
        if format := format or _format_of(row):
            break
    format = format or ("records" if merge else "table")  # a table's text column may have another name
    found = tally.parse(chain(seen, rows), _parser(format), format)
    if merge and format == "table" and seen and isinstance(first := seen[-1][1], Mapping) and table.is_labelled(first):
        found = table.merge(found, by_id="complete" in first)
    return format, found


def _format_of(row: Any) -> str | None:
    if isinstance(row, Record):
        return "records"
    if isinstance(row, Mapping):
        return next((name for name, module in KEYED_FORMATS.items() if module.recognises(row)), None)
    return None


def _parser(format: str) -> Any:
    """The format's parser. Typed files mix records with flat rows, so those two formats take each other's."""
    lenient, parse_format = format in ("records", "table"), FORMATS[format].parse

    def parse(row: Any, tally: Tally) -> Record:
        if isinstance(row, Record):
            return records.parse(row, tally)
        if not isinstance(row, dict | Mapping):
            raise BadRow(f'expected an object, not {shown(row)}. Write it as {{"text": ...}}.')
        if lenient and "triples" in row:
            return records.parse(row, tally)
        if format == "records" and (other := _format_of(row)):
            return FORMATS[other].parse(row, tally)
        return parse_format(row, tally)

    return parse
