"""doccano's JSON Lines export of a project with relations."""

from collections.abc import Mapping
from typing import Any

from hfre.data.io.tally import Tally
from hfre.data.io.values import checked_text, label, whole_number
from hfre.data.spans.mentions import at_characters, from_utf16, linked
from hfre.data.spans.words import on_borders
from hfre.records import Record, Span

_FIELDS = "id", "text", "entities", "relations"


def recognises(row: Mapping[str, Any]) -> bool:
    return {"text", "entities", "relations"} <= row.keys() and "triples" not in row


def _spans(text: str, entities: list[Mapping[str, Any]], tally: Tally) -> list[Span]:
    """The editor counts an emoji as two characters, and a script's labels as one. Word borders tell which was done."""
    spans = [(whole_number(entity["start_offset"]), whole_number(entity["end_offset"])) for entity in entities]
    moved = [(from_utf16(text, start), from_utf16(text, end)) for start, end in spans]
    if moved == spans or _whole_words(text, spans) > _whole_words(text, moved):
        return spans
    tally.note("texts whose offsets count an emoji as two characters")
    return moved


def _whole_words(text: str, spans: list[Span]) -> int:
    inside = ((start, end) for start, end in spans if 0 <= start < end <= len(text))
    return sum(on_borders(text, start, end) and text[start:end] == text[start:end].strip() for start, end in inside)


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    text, entities = checked_text(row["text"]), {}
    meta = {key: value for key, value in row.items() if key not in _FIELDS and value != []} or None
    for entity, (start, end) in zip(row["entities"], _spans(text, row["entities"], tally), strict=True):
        if start < len(text) < end:
            tally.note("spans cut at the end of their text")
            end = len(text)
        entities[entity["id"]] = at_characters(text, start, end, tally, type=entity.get("label"))
    triples = [linked(entities, link["from_id"], link["type"], link["to_id"], tally) for link in row["relations"]]
    if not entities:  # the export also holds the texts that nobody has opened yet
        return Record(text, id=label(row.get("id")), meta=meta)
    return Record(text, triples, label(row.get("id")), list(entities.values()), complete=True, meta=meta)
