"""DeepKE's CSV: names with the character offset at which each starts."""

from collections.abc import Container, Mapping
from typing import Any

from hfre.data.io.tables import Columns
from hfre.data.io.tally import Tally
from hfre.data.io.values import checked_text, relation_name, whole_number
from hfre.data.spans.mentions import at_characters, occurrences
from hfre.records import Mention, Record, Triple

COLUMNS: Columns = {"head_offset": (), "tail_offset": ()}


def recognises(row: Container[str]) -> bool:
    return all(column in row for column in COLUMNS)


def _mention(text: str, row: Mapping[str, Any], role: str, tally: Tally) -> Mention:
    name, start = row[role], whole_number(row[f"{role}_offset"])
    span = start, start + len(name)
    if text[span[0] : span[1]] != name:
        span = min(occurrences(text, name, tally), key=lambda found: abs(found[0] - start))
        tally.note("wrong offsets moved to the nearest place of the name")
    return at_characters(text, *span, tally, type=row.get(f"{role}_type"))


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    text = checked_text(row["text"] if "text" in row else row["sentence"])
    head, tail = _mention(text, row, "head", tally), _mention(text, row, "tail", tally)
    return Record(text, [Triple(head, relation_name(row["relation"], tally, ["None"]), tail)])
