"""OpenNRE's JSON Lines: `text` with character positions, or `token` with token positions."""

from collections.abc import Mapping
from typing import Any

from hfre.data.io.tally import BadRow, Tally
from hfre.data.io.values import checked_text, label, relation_name
from hfre.data.spans.mentions import Tokens, at_characters, mismatch
from hfre.data.spans.words import fold
from hfre.records import Mention, Record, Triple

_NO_RELATION = ("Other", "unknown")


def recognises(row: Mapping[str, Any]) -> bool:
    return isinstance(row.get("h"), dict) and "t" in row


def _spells(piece: str, name: str) -> bool:
    return piece == name or fold(piece).replace(" ", "") == fold(name).replace(" ", "")


def _mention(text: str, tokens: Tokens | None, entity: Mapping[str, Any], tally: Tally) -> Mention:
    (start, end), name = entity["pos"], label(entity.get("name"))

    def piece(end: int) -> str:
        return " ".join(tokens.tokens[start:end]) if tokens else text[start:end]

    named = name is None or _spells(piece(end), name)
    if name is not None and not named and _spells(piece(end + 1), name):
        tally.note("span ends read as inclusive, as their names show")
        end, named = end + 1, True
    details = tally, entity.get("id"), entity.get("type")
    mention = tokens.mention(start, end, *details) if tokens else at_characters(text, start, end, *details)
    if name is not None and not named:
        if not tokens and name in text:
            raise BadRow(mismatch(text, start, end, name))
        tally.note("names that differ from their span, where the span was kept")
    return mention


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    listed = row.get("token") or row.get("tokens")
    tokens = Tokens(listed) if listed else None
    text = tokens.text if tokens else checked_text(row["text"])
    head, tail = _mention(text, tokens, row["h"], tally), _mention(text, tokens, row["t"], tally)
    relations = row.get("anno_relation_list") or [row["relation"]]
    names = dict.fromkeys(relation_name(relation, tally, _NO_RELATION) for relation in relations)
    return Record(text, [Triple(head, name, tail) for name in names], label(row.get("id")))
