"""CasRel (NYT24, WebNLG): a text and its facts as names, with no offsets."""

from collections.abc import Mapping
from typing import Any

from hfre.data.io.tally import Tally
from hfre.data.io.values import checked_text, label, relation_name
from hfre.data.spans.mentions import by_names
from hfre.records import Record, Triple


def recognises(row: Mapping[str, Any]) -> bool:
    return "triple_list" in row


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    text, facts = checked_text(row["text"]), dict.fromkeys(map(tuple, row["triple_list"]))
    if len(facts) < len(row["triple_list"]):
        tally.note("rows with a repeated triple, kept once")
    triples = []
    for head_name, relation, tail_name in facts:
        head, tail = by_names(text, head_name, tail_name, tally)
        triples.append(Triple(head, relation_name(relation, tally), tail))
    return Record(text, triples, label(row.get("id")), complete=not triples)
