"""Label maps, which give each relation a number."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace

from hfre.data.io.sheets import is_workbook
from hfre.data.io.tables import Table
from hfre.data.io.tally import BadRow, Rows, Tally
from hfre.data.io.text import existing_file, numbered_lines, read_json, read_start
from hfre.data.io.values import relation_name
from hfre.files import PathLike
from hfre.records import NA, Record, Triple

log = logging.getLogger(__name__)


def _entry(row: tuple[str, int | str], tally: Tally) -> tuple[str, int]:
    if len(row) != 2 or not (number := str(row[1]).strip().removesuffix(".0")).isdecimal():
        raise BadRow("expected a relation and its number. Write them as in `born_in 3`.")
    return relation_name(row[0], tally, ["None", "Other", "unknown"] if int(number) == 0 else []), int(number)


def read_label_map(path: PathLike) -> dict[str, int]:
    """Each relation's number, from a JSON object, lines of `name number`, or a table with relation and index."""
    path = existing_file(path)
    rows: Rows
    if not is_workbook(path) and read_start(path).startswith("{"):
        rows = [(f"key {name!r}", (name, number)) for name, number in read_json(path).items()]
    elif len({"relation", "index"} & set((table := Table(path, {"relation": (), "index": ("id",)})).header)) == 2:
        rows = [(line, row if isinstance(row, BadRow) else (row["relation"], row["index"])) for line, row in table]
    else:  # a line that is only a number counts the labels
        rows = [(number, line.rsplit(None, 1)) for number, line in numbered_lines(path) if not line.strip().isdecimal()]
    return dict(Tally(path, strict=True).parse(rows, _entry, "label map"))


def with_label_map(records: Iterable[Record], labels: dict[str, int]) -> Iterator[Record]:
    """Give numbered relations their names. A relation that the map lacks is kept, and reported."""
    names, unlisted = {str(number): name for name, number in labels.items()}, Counter[str]()

    def named(triple: Triple) -> Triple:
        if triple.relation in labels or triple.relation == NA:
            return triple
        if triple.relation in names:
            return replace(triple, relation=names[triple.relation])
        unlisted[triple.relation] += 1
        return triple

    for record in records:
        yield replace(record, triples=record.triples and list(map(named, record.triples)))
    for relation, count in unlisted.items():
        log.warning(f"The label map lacks {relation}. Its {count:,} triples are kept under that name.")
