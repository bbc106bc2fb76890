"""doccano's JSON Lines export of a project with relations."""

from collections.abc import Mapping
from typing import Any

from hfre.data.io.tally import Tally
from hfre.data.spans.mentions import at_characters, checked_text, label, linked, whole_number
from hfre.records import Record


def recognises(row: Mapping[str, Any]) -> bool:
    return {"text", "entities", "relations"} <= row.keys() and "triples" not in row


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    text, entities = checked_text(row["text"]), {}
    for entity in row["entities"]:
        start, end = whole_number(entity["start_offset"]), whole_number(entity["end_offset"])
        if start < len(text) < end:
            tally.note("spans cut at the end of their text")
            end = len(text)
        entities[entity["id"]] = at_characters(text, start, end, tally, type=entity.get("label"))
    triples = [linked(entities, link["from_id"], link["type"], link["to_id"], tally) for link in row["relations"]]
    if not entities:  # the export also holds the texts that nobody has opened yet
        return Record(text, id=label(row.get("id")))
    return Record(text, triples, label(row.get("id")), list(entities.values()), complete=True)
