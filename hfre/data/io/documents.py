"""Reading the text that `extract` and `align` work on."""

import io
import logging
import os
import re
import sys
import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

from hfre.data.formats.table import TEXT_COLUMNS
from hfre.data.io.markup import MARKUP_SUFFIXES, markup_reader
from hfre.data.io.reading import (
    Source,
    checked_format,
    is_path,
    local_path,
    parse_rows,
    parts_of,
    read_file,
    text_format,
)
from hfre.data.io.rows import has_rows, memory_rows
from hfre.data.io.tables import TABLE_SUFFIXES, Table
from hfre.data.io.tally import Tally
from hfre.data.io.text import bounded_lines, inner_suffix, json_line, open_text, read_start, read_text
from hfre.data.spans.sentences import split_sentences
from hfre.errors import InputError
from hfre.files import expanded
from hfre.records import Record

log = logging.getLogger(__name__)

_ROW_SUFFIXES = frozenset({".jsonl", ".ndjson", ".json", ".parquet", ".ann", *TABLE_SUFFIXES})
_FOLDER_SUFFIXES = (_ROW_SUFFIXES | MARKUP_SUFFIXES | {".txt", ".text", ".rst", ""}) - {".ann"}
_RECORD_COST = 50  # characters, so that empty texts fill a chunk too
_PASSAGE = 2**16  # characters
_OUTPUT_STREAMS = 1, 2  # file descriptors
_TEXT_HEADER = re.compile(r'(^|[,;\t])"?text"?([,;\t](?! )|\s*$)', re.IGNORECASE)


def read_documents(
    inputs: Source,
    *,
    format: str | None = None,
    in_passages: bool = False,
    apart: Iterable[Any] = (),
    strict: bool = False,
) -> Iterator[Record]:
    """One record per document, JSON line or table row, lazily and in order. Empty texts are kept.

    Args:
        inputs: Files, folders, `-` for standard input, or anything else that `read_records` takes.
        format: A name from `hfre.data.FORMATS`, or `text` to take each file as one plain text.
        in_passages: Yield a long plain text file as several records, so that it is never in memory whole.
        apart: What else the job reads or writes, such as its examples. A folder's documents leave out those files.
        strict: Stop at the first bad row, even in a file large enough for a few to be skipped.
    """
    streams = _stats(_OUTPUT_STREAMS)
    left_out = streams + _stats(expanded(item) for item in apart if is_path(item))
    format = format if format == "text" else checked_format(format)
    for part in parts_of(inputs):
        if not is_path(part):
            tally = Tally("the given records", "row", strict=True)  # callers pair results with inputs by position
            yield from parse_rows(memory_rows(part), tally, format, merge=False)[1]
        elif str(part) == "-":
            yield from _read_standard_input(Tally("standard input", strict=strict), format, in_passages)
        else:
            with local_path(part, or_folder=True) as path:
                if path.is_file() and _is_among(path, streams):  # it would grow as fast as it is read
                    raise InputError(f"{part} is an input, and the output is sent there too. Send it elsewhere.")
                for file in _files_in(path, left_out) if path.is_dir() else [path]:
                    # A name in another system's encoding could not be written as a record's id.
                    name = os.fsencode(file if path.is_dir() else part).decode(errors="backslashreplace")
                    yield from _read_file(file, Tally(name, strict=strict), format, in_passages)


def in_chunks(records: Iterable[Record], characters: int) -> Iterator[list[Record]]:
    """Lists of records that hold about this much text."""
    chunk, size = [], 0
    for record in records:
        chunk.append(record)
        size += len(record.text) + _RECORD_COST
        if size >= characters:
            yield chunk
            chunk, size = [], 0
    if chunk:
        yield chunk


def _is_document(path: Path) -> bool:
    if inner_suffix(path) in TABLE_SUFFIXES:  # the facts often lie beside the texts
        return "text" in Table(path, TEXT_COLUMNS).header
    return inner_suffix(path) in _FOLDER_SUFFIXES


def _stats(files: Iterable[Path | int]) -> list[os.stat_result]:
    """Of those paths or file descriptors that exist."""
    return list(map(os.stat, filter(os.path.exists, files)))


def _is_among(path: Path, stats: list[os.stat_result]) -> bool:
    own = path.stat()
    return any(os.path.samestat(own, other) for other in stats)


def _files_in(folder: Path, left_out: list[os.stat_result]) -> list[Path]:
    files, others = list[Path](), list[Path]()
    for path in sorted(folder.rglob("*")):
        hidden = any(part.startswith((".", "~$")) for part in path.relative_to(folder).parts)
        if (path.is_file() or path.is_symlink()) and not hidden and path.suffix != ".ann":
            is_read = path.is_file() and not _is_among(path, left_out) and _is_document(path)
            (files if is_read else others).append(path)
    if not files:
        raise InputError(f"{folder} holds no documents. Add text, Markdown, HTML, PDF or DOCX files.")
    if others:
        log.warning(f"{folder}: passed over {len(others):,} files that are not documents, such as {others[0].name}.")
    return files


def _read_file(path: Path, tally: Tally, format: str | None, in_passages: bool) -> Iterator[Record]:
    name = tally.name
    if format is None and (reader := markup_reader(path)):
        yield Record(reader(path), id=name, source=name)
    elif format != "text" and (format or inner_suffix(path) in _ROW_SUFFIXES or has_rows(path) or text_format(path)):
        yield from read_file(path, tally, format, merge=False)[1]
    elif "\0" in read_start(path):
        raise InputError(f"{name} is not a text file. Save it as text, HTML, PDF or DOCX.")
    else:
        for text in _passages(path) if in_passages else [read_text(path)]:
            yield Record(text, id=name, source=name)


def _passages(path: Path) -> Iterator[str]:
    """The file in pieces that end between sentences."""
    with open_text(path, newline="") as stream:
        held = ""
        while piece := stream.read(_PASSAGE):
            text, cut = held + piece, len(held) + len(piece)
            if len(piece) == _PASSAGE:
                tail = len(text) - _PASSAGE // 8
                cut = tail + max((start for start, _ in split_sentences(text[tail:])), default=_PASSAGE // 8)
            yield text[:cut]
            held = text[cut:]
        if held:
            yield held


def _read_standard_input(tally: Tally, format: str | None, in_passages: bool) -> Iterator[Record]:
    """JSON Lines as they arrive. Anything else is read to its end, as a file would be."""
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape", newline="")
    lines, leading = bounded_lines(sys.stdin, tally.name), []
    for line in lines:
        leading.append(line)
        if not line.isspace():
            break
    if leading and format != "text" and (isinstance(json_line(leading[-1]), dict) or leading[-1].startswith('{"')):
        rows = ((n, json_line(line)) for n, line in enumerate(chain(leading, lines), 1) if not line.isspace())
        yield from parse_rows(rows, tally, format, merge=False)[1]
        return
    is_table = bool(leading) and _TEXT_HEADER.search(leading[-1][:1000])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "input.csv" if is_table else "input")
        with path.open("w", encoding="utf-8", errors="surrogateescape", newline="") as copy:
            copy.writelines(chain(leading, lines))
        yield from _read_file(path, tally, format, in_passages)
