"""The cells of a workbook's sheet, as text."""

import datetime
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from hfre.data.io.text import first_bytes, foreign_file

MAX_SHEET_ROWS = 2**20
Cells = Iterator[tuple[int, list[str]]]
"""Each row's number and its cells."""

_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)""")


def is_workbook(path: Path) -> bool:
    return first_bytes(path).startswith(b"PK\x03\x04")


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return re.sub(r"_x(?![Dd][89A-Fa-f])([0-9A-Fa-f]{4})_", lambda code: chr(int(code[1], 16)), value)
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if type(value) in (int, float):
        digits = str(value).removesuffix(".0")
        return digits.zfill(len(cell.number_format)) if set(cell.number_format) == {"0"} else digits
    return "" if value is None else str(value)


def sheet_cells(sheet: Any, path: Path) -> Cells:
    with foreign_file(path, "an XLSX workbook"):
        sheet.reset_dimensions()  # the stated size is often wrong
        for number, row in enumerate(islice(sheet.iter_rows(), MAX_SHEET_ROWS), 1):
            yield number, [_cell_text(cell) for cell in row]


def unmerged_cells(sheet: Any, path: Path, header_row: int) -> Cells:
    """`sheet_cells`, where a cell that is merged downwards under the header stands in each filled row beside it."""
    from openpyxl.utils import range_boundaries

    last_rows: dict[int, dict[int, int]] = defaultdict(dict)  # by first row and column
    with foreign_file(path, "an XLSX workbook"), sheet._get_source() as xml:  # a streamed sheet lists no merges
        for column, first, _, last in (range_boundaries(found.decode()) for found in _MERGED.findall(xml.read())):
            if header_row < first < last:
                last_rows[first][column - 1] = last
    above: dict[int, tuple[int, str]] = {}
    for number, cells in sheet_cells(sheet, path):
        if any(cells):
            above = {column: (last, text) for column, (last, text) in above.items() if last >= number}
            above |= {at: (last, cells[at]) for at, last in last_rows.get(number, {}).items() if at < len(cells)}
            for column, (_, text) in above.items():
                cells += [""] * (column + 1 - len(cells))
                cells[column] = text
        yield number, cells
