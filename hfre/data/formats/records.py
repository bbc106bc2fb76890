"""hfre's own records."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from hfre.data.io.tally import BadRow, Tally
from hfre.data.io.values import checked_text, label, relation_name, shown, whole_number
from hfre.data.spans.mentions import Span, at_characters, closest_pair, mismatch, occurrences
from hfre.data.spans.words import fold
from hfre.records import Mention, Record, Triple

_FIELDS = frozenset({"id", "text", "triples", "complete", "entities", "source", "meta"})


def recognises(row: Mapping[str, Any]) -> bool:
    return "text" in row or "triples" in row


def parse(row: Mapping[str, Any] | Record, tally: Tally) -> Record:
    if isinstance(row, Record):
        if _is_sound(row):
            return _respelt(row, tally)
        row = row.to_dict()
    text, listed = checked_text(row["text"]), row.get("triples")
    triples = None if listed is None else [_triple(text, triple, tally) for triple in _list(listed, "triples")]
    complete = triples == [] if row.get("complete") is None else _flag(row["complete"], "complete")
    entities = [
        _mention(text, span, fields, tally)
        for fields in map(_fields, _list(row.get("entities") or [], "entities"))
        for span in _spans(text, fields, tally)
    ]
    meta = row.get("meta")
    if not row.keys() <= _FIELDS and isinstance(meta, dict | None):
        meta = {key: value for key, value in row.items() if key not in _FIELDS} | (meta or {})
    return Record(text, triples, label(row.get("id")), entities, complete, label(row.get("source")), meta)


def _is_sound(record: Record) -> bool:
    text = checked_text(record.text)
    pairs = (mention for triple in record.triples or () for mention in (triple.head, triple.tail))
    return (
        isinstance(record.id, str | None)
        and isinstance(record.source, str | None)
        and all(
            0 <= mention.start < mention.end <= len(text)
            and text[mention.start : mention.end] == mention.text
            and isinstance(mention.id, str | None)
            for mention in (*pairs, *record.entities)
        )
    )


def _respelt(record: Record, tally: Tally) -> Record:
    named = [(triple, relation_name(triple.relation, tally)) for triple in record.triples or ()]
    if all(triple.relation == name for triple, name in named):
        return record
    return replace(record, triples=[replace(triple, relation=name) for triple, name in named])


def _list(value: Any, name: str) -> Any:
    if not isinstance(value, list | tuple):
        raise BadRow(f"{name} is {shown(value)}. Give a list.")
    return value


def _flag(value: Any, name: str) -> bool:
    if not isinstance(value, bool):
        raise BadRow(f"{name} is {shown(value)}. Write true or false.")
    return value


def _fields(mention: Any) -> Mapping[str, Any]:
    if isinstance(mention, dict):
        return mention
    return mention.to_dict() if isinstance(mention, Mention) else {"text": label(mention)}


def _spans(text: str, fields: Mapping[str, Any], tally: Tally) -> list[Span]:
    """Where a mention may be: at its offsets, or wherever its text is."""
    name, start, end = label(fields.get("text")), fields.get("start"), fields.get("end")
    if start is None and end is None:
        return occurrences(text, name or "", tally)
    start = whole_number(start)
    end = start + len(name) if end is None and name else whole_number(end)
    if name is not None and text[start:end] != name and 0 <= start < end <= len(text):
        if fold(text[start:end]) != fold(name):
            raise BadRow(mismatch(text, start, end, name))
        tally.note("names respelt as the text has them")
    return [(start, end)]


def _mention(text: str, span: Span, fields: Mapping[str, Any], tally: Tally) -> Mention:
    return at_characters(text, span[0], span[1], tally, fields.get("id"), fields.get("type"))


def pair(text: str, head: Any, tail: Any, tally: Tally) -> tuple[Mention, Mention]:
    """Locate two mentions, each a name or a mapping with or without offsets."""
    head, tail = _fields(head), _fields(tail)
    first, second = closest_pair(_spans(text, head, tally), _spans(text, tail, tally), tally)
    return _mention(text, first, head, tally), _mention(text, second, tail, tally)


def _triple(text: str, fields: Any, tally: Tally) -> Triple:
    if not isinstance(fields, dict):
        is_triple = isinstance(fields, Triple)
        fields = (
            fields.to_dict()
            if is_triple
            else dict(zip(("head", "relation", "tail"), _list(fields, "a triple"), strict=True))
        )
    head, tail = pair(text, fields["head"], fields["tail"], tally)
    triple = Triple(head, relation_name(fields["relation"], tally), tail)
    if (score := fields.get("score")) is not None:
        triple.score = float(score)
        if not math.isfinite(triple.score):
            raise BadRow(f"the score is {shown(score)}. Give a finite number, or leave it out.")
    if (noisy := fields.get("noisy")) is not None:
        triple.noisy, triple.suggested = _flag(noisy, "noisy"), label(fields.get("suggested"))
    return triple
