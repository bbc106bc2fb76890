"""Reading CSV, TSV and XLSX as people save them. Every cell is text."""

import csv
import io
import logging
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from hfre.data.io.sheets import Cells, is_workbook, sheet_cells, unmerged_cells
from hfre.data.io.tally import BadRow
from hfre.data.io.text import FENCE, MAX_LINE, bounded_lines, foreign_file, numbered_lines, open_text
from hfre.errors import InputError

log = logging.getLogger(__name__)

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
FORMULA = re.compile(r"'*[=+\-@\t\r]")
"""What a spreadsheet would run. A CSV keeps it as text behind an apostrophe."""

Columns = Mapping[str, Sequence[str]]
"""Each column that a reader knows, with the other headers that mean it."""
TRIPLE_COLUMNS: Columns = {
    "head": ("subject", "subj", "head_entity", "head_name", "head_text", "entity1", "entity_1", "e1"),
    "relation": ("predicate", "rel", "relationship", "relation_type", "property", "label"),
    "tail": ("object", "obj", "tail_entity", "tail_name", "tail_text", "entity2", "entity_2", "e2"),
    **{
        f"{role}_{part}": (f"{other}_{part}",)
        for role, other in [("head", "subject"), ("tail", "object")]
        for part in ("id", "type")
    },
}

_HEADER_SEARCH = 50  # rows that may stand above the header


@lru_cache(maxsize=1024)
def _spelling(header: str) -> str:
    return re.sub(r"[\s\-]+", "_", header.strip().strip("\ufeff:").lower())


def name_columns(header: Sequence[str], columns: Columns) -> list[str]:
    """The header with known columns under their own names, and the others as they were written."""
    spellings, names = [_spelling(cell[:100]) for cell in header], [cell.strip() for cell in header]
    for column, others in columns.items():
        if found := next((name for name in (column, *others) if name in spellings), None):
            names = [column if spelling == found else name for spelling, name in zip(spellings, names, strict=True)]
    return names


def _best_header(rows: Iterable[tuple[int, list[str]]], columns: Columns) -> tuple[int, int, list[str]]:
    """Among the first rows, the one naming most columns: how many it names, its number, and its names."""
    scored, full_widths, follows_row = [], set[int](), False
    for number, cells in islice(rows, _HEADER_SEARCH):
        names = name_columns(cells, columns)
        known = len(columns.keys() & names)
        is_data = known == 1 and follows_row and len(cells) in full_widths  # a cell says "text", and its header not
        scored.append((0 if is_data else known, number, names))
        follows_row = any(cells)
        if len(cells) > 1 and all(cells[1:]):  # pandas leaves the first header empty
            full_widths.add(len(cells))
    return max(scored, key=lambda found: found[0], default=(0, 0, []))


def _csv_cells(path: Path, **dialect: Any) -> Cells:
    csv.field_size_limit(MAX_LINE)
    with open_text(path, newline="") as stream:
        reader, number = csv.reader(bounded_lines(stream, path), strict=True, **dialect), 1
        try:
            for cells in reader:
                yield number, [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in cells]
                number = reader.line_num + 1
        except csv.Error as error:
            raise InputError(
                f"{path}, line {number}: a quote is unclosed or misplaced ({error}). "
                "Put the whole cell in quotes, and double the quotes inside it."
            ) from None


def _quotes_balance(path: Path) -> bool:
    try:
        return all(_csv_cells(path, delimiter="\t"))
    except InputError:
        return False


class Table:
    """A table whose separator and header row are those under which most of `columns` appear.

    `header` is empty when none appears. Iterating gives each row's number and its cells by column.
    """

    def __init__(self, path: Path, columns: Columns) -> None:
        self.path, self.unit = path, "row" if is_workbook(path) else "line"
        self._separator = ","
        self._sheet_headers: dict[str, list[str]] = {}
        found, self.header_row, header = self._open_workbook(columns) if self.unit == "row" else self._open_csv(columns)
        self.header = header if found else []
        if twice := next((name for name in columns if self.header.count(name) > 1), None):
            raise InputError(f"{path}, {self.unit} {self.header_row}: two columns are called {twice}. Rename one.")

    def _open_workbook(self, columns: Columns) -> tuple[int, int, list[str]]:
        import openpyxl

        with foreign_file(self.path, "an XLSX workbook"):
            book = openpyxl.load_workbook(io.BytesIO(self.path.read_bytes()), read_only=True, data_only=True)
            headers = [(_best_header(sheet_cells(sheet, self.path), columns), sheet) for sheet in book.worksheets]
            best, self._sheet = max(headers, key=lambda pair: pair[0][0])
        self._sheet_headers = {sheet.title: names for (_, _, names), sheet in headers}
        return best

    def _open_csv(self, columns: Columns) -> tuple[int, int, list[str]]:
        with open_text(self.path) as stream:
            lines = [line[:10_000] for line in islice(bounded_lines(stream, self.path), _HEADER_SEARCH)]
        headers = {
            separator: _best_header(
                enumerate((next(csv.reader([line], delimiter=separator, skipinitialspace=True)) for line in lines), 1),
                columns,
            )
            for separator in ("\t,;|" if ".tsv" in self.path.suffixes else ",\t;|")
        }
        self._separator = max(headers, key=lambda separator: (headers[separator][0], -headers[separator][1]))
        _, number, _ = best = headers[self._separator]
        self._spaced = bool(lines) and f"{self._separator} " in lines[number - 1]
        return best

    def require(self, *names: str) -> None:
        if missing := [name for name in names if name not in self.header]:
            found = f" (it has {', '.join(filter(None, self.header))[:200]})" if self.header else ""
            raise InputError(
                f"{self.path} has no column called {' or '.join(missing)}{found}. "
                f"Start it with the header {','.join(names)}."
            )
        self._require_one_sheet(*names)

    def _require_one_sheet(self, *names: str) -> None:
        if len(alike := [title for title, header in self._sheet_headers.items() if set(names) <= set(header)]) > 1:
            raise InputError(f"{self.path}: the sheets {', '.join(alike)} all fit. Save one sheet to a file.")
        if len(self._sheet_headers) > 1:
            log.info(f"{self.path}: reading only the sheet {self._sheet.title}.")

    def single_column(self, name: str) -> list[str]:
        """The filled cells of a list that lacks the header `name`. In a text file a comma is part of the cell."""
        self._require_one_sheet(name)
        if self.unit == "line" and self.path.suffix.lower() not in TABLE_SUFFIXES:
            rows = [[line] for _, line in numbered_lines(self.path)]
        else:
            lines = sheet_cells(self._sheet, self.path) if self.unit == "row" else self.cells()
            rows = [filled for _, cells in lines if (filled := list(filter(str.strip, cells)))]
            if 2 * sum(len(row) > 1 or ";" in row[0] for row in rows) > len(rows):
                raise InputError(f"{self.path} has several columns, and none is called {name}. Give one that header.")
        if not rows:
            raise InputError(f"{self.path} is empty. Put one {name} on each line.")
        return [",".join(row).strip() for row in rows]

    def cells(self) -> Cells:
        """Every row, the header and those above it too."""
        if self.unit == "row":
            return unmerged_cells(self._sheet, self.path, self.header_row)
        if self._separator == "\t":  # scripts write tabs with no quoting at all
            quoting = csv.QUOTE_MINIMAL if _quotes_balance(self.path) else csv.QUOTE_NONE
            return _csv_cells(self.path, delimiter="\t", quoting=quoting)
        return _csv_cells(self.path, delimiter=self._separator, skipinitialspace=self._spaced)

    def __iter__(self) -> Iterator[tuple[int, Any]]:
        header, width = self.header, len(self.header)
        first = header[0].lower() if header else ""
        for number, cells in self.cells():
            if number <= self.header_row or "".join(cells).strip() in ("", FENCE):
                continue
            if self._separator == "|" and not "".join(cells).strip("-: "):
                continue  # the rule under a Markdown table's header
            if len(cells) != width:
                if width == 1 and self.unit == "line":
                    cells = [self._separator.join(cells)]
                elif self.unit == "line" and "".join(cells[width:]).strip():
                    yield (
                        number,
                        BadRow(f"{len(cells)} cells under {width} columns. Quote cells that hold {self._separator!r}."),
                    )
                    continue
                cells += [""] * (width - len(cells))
            if (
                width > 1
                and cells[0].lower() == first
                and [cell.lower() for cell in cells] == [name.lower() for name in header]
            ):
                continue  # the header again, where two files were joined
            yield number, dict(zip(header, cells, strict=False))
