"""The pairs that a user gives to `classify` or `predict`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from hfre.data import read_documents, read_records
from hfre.data.bags.table import Instance
from hfre.data.episodes.pool import Example
from hfre.data.formats.table import COLUMNS, TEXT_COLUMNS, mention_in
from hfre.data.io.rows import memory_rows
from hfre.data.io.values import shown
from hfre.errors import InputError
from hfre.records import NA, Record, Triple


def as_instances(examples: Iterable[Example]) -> list[Instance]:
    return [Instance.of(record, triple.head, triple.tail) for record, triple in examples]


def read_pairs(sentences: Any) -> list[Example]:
    """One or several sentences, or a `pathlib.Path` to a file of them. No bad row is skipped.

    Each is an `Instance`, a record with one pair, or a dict with `text`, `head` and `tail`.
    """
    if isinstance(sentences, os.PathLike):
        records = read_documents(sentences, strict=True)
    else:
        rows = memory_rows([sentences] if isinstance(sentences, str | dict | Record | Instance) else sentences)
        records = read_records([_as_record(sentence) for _, sentence in rows], format="records", strict=True)
    examples = []
    for number, record in enumerate(records, 1):
        pairs = {(triple.head, triple.tail) for triple in record.triples or ()}
        if record.triples is None and len(record.entities) == 2:  # as a table without relations is read
            pairs = {(record.entities[0], record.entities[1])}
        if len(pairs) != 1:
            raise InputError(f"Sentence {number} names {len(pairs)} pairs. Give it one `head` and one `tail`.")
        head, tail = pairs.pop()
        examples.append(Example(record, Triple(head, NA, tail)))
    return examples


def _as_record(sentence: Any) -> Any:
    if isinstance(sentence, Instance):
        sentence = sentence._asdict() | {"head": None, "tail": None}
    if not isinstance(sentence, Mapping | Record):  # `read_records` would take a string for a path
        raise InputError(f"{shown(sentence)} names no pair. Give a dict with `text`, `head` and `tail`.")
    if not isinstance(sentence, dict) or not {"head", "tail"} <= sentence.keys():
        return sentence
    triple = {"head": mention_in(sentence, "head"), "relation": NA, "tail": mention_in(sentence, "tail")}
    others = {key: value for key, value in sentence.items() if key in TEXT_COLUMNS or key not in (*COLUMNS, "entities")}
    return others | {"text": sentence.get("text"), "triples": [triple]}
