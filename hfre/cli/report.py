"""Printing scores and triples for people to read."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from hfre.parallel import is_main_process
from hfre.records import Record, Triple


def printable(value: Any) -> str:
    """One line, with no control character that a terminal would obey."""
    if isinstance(value, float):
        return f"{value:.4f}"
    text = "" if value is None else " ".join(str(value).split())
    return "".join(character if character.isprintable() else "\ufffd" for character in text)


def _print_table(rows: list[list[Any]]) -> None:
    cells = [[printable(value) for value in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print("  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def print_scores(scores: Mapping[str, Any], as_json: bool = False) -> None:
    """One JSON object; or a line for each score, then a table for each mapping of rows."""
    if not is_main_process():
        return
    if as_json:
        print(json.dumps(scores, ensure_ascii=False))
        return
    _print_table([[name, value] for name, value in scores.items() if not isinstance(value, Mapping)])
    for name, rows in scores.items():
        if isinstance(rows, Mapping) and rows:
            columns = list(dict.fromkeys(column for row in rows.values() for column in row))
            print()
            _print_table([[name, *columns], *([label, *map(row.get, columns)] for label, row in rows.items())])


def print_training_result(training: Mapping[str, Any]) -> None:
    """The development and test scores in a trained model's `config.training`."""
    parts = [part for part in ("dev", "test") if part in training]
    print_scores({f"{part} {name}": value for part in parts for name, value in training[part].items()})


def arrow(triple: Triple) -> str:
    return (
        printable(f"{triple.score:.2f}")
        + "  "
        + printable(f"{triple.head.text} --{triple.relation}--> {triple.tail.text}")
    )


def print_triples(records: Iterable[Record]) -> None:
    """Each input's name or opening words, then its triples."""
    for record in records:
        lines = [f"  {arrow(triple)}" for triple in record.triples or ()] or ["  no triples"]
        print(printable(record.source or record.text[:100]), *lines, sep="\n", flush=True)
