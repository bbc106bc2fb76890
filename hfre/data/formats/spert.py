"""SpERT (CoNLL04, SciERC, ADE): every entity of a sentence, and relations between their indexes."""

from collections.abc import Mapping
from typing import Any

from hfre.data.io.tally import Tally
from hfre.data.io.values import label
from hfre.data.spans.mentions import Tokens, linked
from hfre.records import Record


def recognises(row: Mapping[str, Any]) -> bool:
    return {"tokens", "entities", "relations"} <= row.keys()


def parse(row: Mapping[str, Any], tally: Tally) -> Record:
    tokens = Tokens(row["tokens"])
    entities = [tokens.mention(span["start"], span["end"], tally, type=span.get("type")) for span in row["entities"]]
    by_index = dict(enumerate(entities))
    triples = [linked(by_index, link["head"], link["type"], link["tail"], tally) for link in row["relations"]]
    return Record(tokens.text, triples, label(row.get("orig_id")), entities, complete=True)
