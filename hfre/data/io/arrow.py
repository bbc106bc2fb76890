"""Records as Arrow: memory-mapped datasets, and Parquet."""

import hashlib
import uuid
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import datasets
import pyarrow as pa
import pyarrow.parquet
from datasets import Features, Json, List, Value

from hfre.data.io.documents import in_chunks
from hfre.data.io.downloads import cache_folder
from hfre.data.io.reading import Source, read_records
from hfre.data.io.writing import to_json
from hfre.files import PathLike
from hfre.records import Record

_STRING = Value("string")
_MENTION = {"text": _STRING, "start": Value("int32"), "end": Value("int32"), "id": _STRING, "type": _STRING}
_TRIPLE = {
    "head": _MENTION,
    "relation": _STRING,
    "tail": _MENTION,
    "score": Value("float64"),
    "noisy": Value("bool"),
    "suggested": _STRING,
}
FEATURES = Features(
    id=_STRING,
    text=_STRING,
    triples=List(_TRIPLE),
    complete=Value("bool"),
    entities=List(_MENTION),
    source=_STRING,
    meta=Json(),
)
_SCHEMA = FEATURES.arrow_schema
_BATCH_CHARACTERS = 2**18


def load_dataset(
    source: Source, *, format: str | None = None, labels: PathLike | None = None, strict: bool = False
) -> datasets.Dataset:
    """A memory-mapped `datasets.Dataset` of records, from anything that `hfre.data.read_records` takes.

    The source is read anew on each call, so an edit shows at once and each repair is reported again.
    """
    return as_dataset(read_records(source, format=format, labels=labels, strict=strict))


def as_dataset(records: Iterable[Record]) -> datasets.Dataset:
    """Stream records into a cache file named after its content, so that equal data is stored once."""
    folder = cache_folder() / "datasets"
    folder.mkdir(parents=True, exist_ok=True)
    partial = folder / f".partial-{uuid.uuid4().hex}"
    try:
        with partial.open("wb") as stream, pa.ipc.new_stream(stream, _SCHEMA) as writer:
            for table in arrow_tables(records):
                writer.write_table(table)
        path = folder / f"{file_digest(partial)}.arrow"
        if not path.exists():
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return datasets.Dataset.from_file(str(path))


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()[:32]


def write_parquet(records: Iterable[Record], path: Path) -> None:
    with pyarrow.parquet.ParquetWriter(path, _SCHEMA) as writer:
        for table in arrow_tables(records):
            writer.write_table(table)


def arrow_tables(records: Iterable[Record]) -> Iterator[pa.Table]:
    for chunk in in_chunks(records, _BATCH_CHARACTERS):
        yield pa.Table.from_pylist([_row(record) for record in chunk], _SCHEMA)


def _row(record: Record) -> dict[str, Any]:
    return {"entities": []} | record.to_dict() | {"meta": None if record.meta is None else to_json(record.meta)}
