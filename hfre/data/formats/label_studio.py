"""Label Studio's JSON export. A task's last annotation that was not cancelled is the one read."""

from collections.abc import Mapping
from typing import Any

from hfre.data.io.tally import BadRow, Tally
from hfre.data.io.values import checked_text, label
from hfre.data.spans.mentions import at_characters, at_utf16, linked
from hfre.records import Record


def recognises(row: Mapping[str, Any]) -> bool:
    return isinstance(row.get("data"), dict) and ("annotations" in row or "text" not in row)


def _text(data: Mapping[str, Any]) -> str:
    texts = [data["text"]] if "text" in data else [value for value in data.values() if isinstance(value, str)]
    if len(texts) != 1:
        raise BadRow("it is unclear which field of `data` is the text. Call it `text`.")
    return checked_text(texts[0])


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    text, id = _text(row["data"]), label(row.get("id"))
    others = {key: value for key, value in row["data"].items() if value != text}
    meta = others | (row["meta"] if isinstance(row.get("meta"), dict) else {}) or None
    annotations = [annotation for annotation in row.get("annotations") or () if not annotation.get("was_cancelled")]
    if not annotations:
        return Record(text, id=id, meta=meta)
    if len(annotations) > 1:
        tally.note("tasks with several annotations, of which the last was read")
    results, entities, triples = annotations[-1]["result"], {}, []
    for result in results:
        if result["type"] == "labels":
            value = result["value"]
            span = at_utf16(text, value["start"], value["end"], value.get("text"))
            entities[result["id"]] = at_characters(text, *span, tally, type=(value.get("labels") or [None])[0])
    links = [result for result in results if result["type"] == "relation"]
    for link in links:
        forward = link["from_id"], link["to_id"]
        directions = {"left": [forward[::-1]], "bi": [forward, forward[::-1]]}.get(link.get("direction"), [forward])
        if not link.get("labels"):
            tally.note("relations dropped for having no label")
        triples += [
            linked(entities, head, name, tail, tally) for name in link.get("labels") or () for head, tail in directions
        ]
    complete = all(link.get("labels") for link in links)
    return Record(text, triples, id, list(entities.values()), complete, meta=meta)
