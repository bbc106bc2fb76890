"""Writing CSV, TSV and XLSX that a spreadsheet opens as they were meant."""

import csv
import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from hfre.data.io.sheets import MAX_SHEET_ROWS
from hfre.data.io.tables import FORMULA, TABLE_SUFFIXES
from hfre.errors import InputError
from hfre.files import PathLike, require_suffix, require_writable, whole_file

MAX_CELL = 32_767
"""Characters in a spreadsheet's cell."""
_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def check_table_path(path: PathLike, overwrite: bool) -> None:
    require_suffix(path, TABLE_SUFFIXES)
    require_writable(path, overwrite)


def write_table(path: PathLike, header: Sequence[str], rows: Iterable[Sequence[Any]], overwrite: bool = False) -> None:
    """Write CSV, TSV or XLSX by the suffix, whole or not at all. Text that looks like a formula stays text."""
    suffix = Path(path).suffix.lower()
    with whole_file(path, overwrite) as partial:
        if suffix == ".xlsx":
            try:
                _write_workbook(partial, chain([header], rows))
            except Exception as error:
                if type(error).__module__ == "lxml.etree":  # which openpyxl uses if it is installed
                    raise OSError(f"Cannot write {path} ({error}). Is the disk full?") from error
                raise
            return
        with partial.open("w", encoding="utf-8-sig", newline="") as stream:  # without the mark Excel misreads UTF-8
            writer = csv.writer(stream, delimiter="\t" if suffix == ".tsv" else ",")
            writer.writerows(map(_defused, row) for row in chain([header], rows))


def _defused(value: Any) -> Any:
    return f"'{value}" if isinstance(value, str) and FORMULA.match(value) else value


def _write_workbook(path: Path, rows: Iterable[Sequence[Any]]) -> None:
    import openpyxl
    from openpyxl.cell import WriteOnlyCell

    def cell(value: Any) -> Any:
        if not isinstance(value, str):
            return value
        value = _UNWRITABLE.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
        if len(value) > MAX_CELL:
            raise InputError(f"{path.name}: a cell is over XLSX's limit of {MAX_CELL:,} characters. Write .jsonl.")
        text = WriteOnlyCell(sheet, value)
        text.data_type = "s"
        return text

    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet()
    try:
        for number, row in enumerate(rows):
            if number == MAX_SHEET_ROWS:
                raise InputError(f"{path.name}: over XLSX's limit of {MAX_SHEET_ROWS:,} rows. Write .csv or .jsonl.")
            sheet.append([cell(value) for value in row])
    finally:
        book.save(path)  # also removes the library's own temporary file
