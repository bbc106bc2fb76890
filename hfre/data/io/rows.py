"""The containers that hold keyed rows: JSON, JSON Lines, Parquet, and objects in memory."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from hfre.data.formats import fewrel, table
from hfre.data.io.sheets import is_workbook
from hfre.data.io.tables import name_columns
from hfre.data.io.tally import BadRow, Rows
from hfre.data.io.text import first_bytes, foreign_file, json_line, json_lines, numbered_lines, read_json, read_start
from hfre.errors import InputError

_BATCH = 1000
_JSON_START = re.compile(r'(\[\s*)?\{\s*"|\[\s*\]\s*$')


def is_parquet(path: Path) -> bool:
    return bool(re.match(rb"PAR1[^ -~]", first_bytes(path)))  # a text may begin with those letters too


def has_rows(path: Path) -> bool:
    """Whether the content, whatever the file is called, is JSON objects, Parquet or a workbook."""
    return is_parquet(path) or is_workbook(path) or bool(_JSON_START.match(read_start(path)))


def file_rows(path: Path) -> tuple[Rows, str] | None:
    """The rows of a JSON, JSON Lines or Parquet file, and what they are numbered by. None for any other file."""
    if is_parquet(path):
        return _parquet_rows(path), "row"
    if is_workbook(path):
        return None
    start, suffixes = read_start(path), {suffix.lower() for suffix in path.suffixes}
    if not (suffixes & {".json", ".jsonl", ".ndjson"} or _JSON_START.match(start)):
        return None
    spread_over_lines = re.match(r"\{\s*\n|\[\s*[\n{]", start)
    if not start or (not spread_over_lines and (".jsonl" in suffixes or _has_object_lines(path))):
        return json_lines(path), "line"
    document = read_json(path)
    return memory_rows(document if isinstance(document, list | dict) else [document]), "row"


def _has_object_lines(path: Path) -> bool:
    lines = [line for _, line in islice(numbered_lines(path), 2)]
    return len(lines) == 2 and any(isinstance(json_line(line), dict) for line in lines)


def _parquet_rows(path: Path) -> Rows:
    import pyarrow.parquet

    with foreign_file(path, "Parquet"), pyarrow.parquet.ParquetFile(path) as file:
        yield from enumerate(_arrow_rows(file.iter_batches(_BATCH)), 1)


def _arrow_rows(batches: Iterable[Any]) -> Iterator[dict[str, Any]]:
    """Plain rows, with class labels as their names and JSON columns decoded."""
    for batch in batches:
        notes = json.loads((batch.schema.metadata or {}).get(b"huggingface", "{}"))
        encoded = [field.name for field in batch.schema if getattr(field.type, "extension_name", "") == "arrow.json"]
        for row in _with_class_names(batch.to_pylist(), notes.get("info", {}).get("features", {})):
            for key in encoded:
                row[key] = row[key] and json.loads(row[key])
            yield row


def _with_class_names(rows: Iterable[dict[str, Any]], features: dict[str, Any]) -> Iterable[dict[str, Any]]:
    """`features` are those of a dataset, as JSON values."""
    classed = {key: kind for key, kind in features.items() if "ClassLabel" in str(kind)}
    return (_named(row, classed) for row in rows) if classed else rows


def _named(value: Any, kind: Any) -> Any:
    match value, kind:
        case int(), {"_type": "ClassLabel", "names": names}:
            return names[value] if value >= 0 else None
        case list(), {"feature": inner} | [inner]:
            return [_named(item, inner) for item in value]
        case dict(), dict():
            return {key: _named(item, kind.get(key)) for key, item in value.items()}
    return value


def _dataset_rows(dataset: Any) -> Iterable[dict[str, Any]]:
    """Through Arrow, which is fast and exact, unless Python makes the rows: by a transform, or a stream's filter."""
    is_stream = not hasattr(dataset, "format")
    if dataset._ex_iterable.iter_arrow if is_stream else dataset.format["type"] != "custom":
        return _arrow_rows(dataset.with_format("arrow").iter(_BATCH))
    return _with_class_names(dataset.with_format(None) if is_stream else dataset, dataset.features.to_dict())


def is_table(source: object) -> bool:
    """Whether this is a Dataset or a data frame, and not a mere column of one."""
    return hasattr(source, "with_format") or hasattr(source, "itertuples")


def memory_rows(source: Any) -> Rows:
    """The rows of a Dataset, a data frame, a mapping in FewRel's layout, one row, or any iterable of rows."""
    if isinstance(source, Mapping):
        if any(map(is_table, source.values())):
            raise InputError(f"The dataset has the splits {', '.join(source)}. Pass one of them.")
        if isinstance(source.get("text"), list):
            return [(1, BadRow("the text is a list. Give one string; of a Dataset, take rows with `select`."))]
        return fewrel.ungrouped(source) if fewrel.is_grouped(source) else [(1, source)]
    if hasattr(source, "with_format") and source.features:
        source = _dataset_rows(source)
    elif hasattr(source, "itertuples"):
        source = _frame_rows(source)
    return enumerate(source, 1)


def _frame_rows(frame: Any) -> list[dict[str, Any]]:
    """With lists for arrays, and without the NaN of an empty cell, which is neither a text nor JSON."""
    blank = {column: "" for column in frame if name_columns([str(column)], table.TEXT_COLUMNS) == ["text"]}
    frame = frame.astype(object).fillna(blank)
    rows = frame.where(frame.notna(), None).to_dict("records")
    return [{key: cell.tolist() if isinstance(cell, np.ndarray) else cell for key, cell in row.items()} for row in rows]
