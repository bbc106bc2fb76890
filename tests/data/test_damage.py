"""Seeded property tests: whatever a reader is fed, the result is right or the error is an InputError."""

import copy
import json
import random

import pytest

from hfre import InputError
from hfre.data import read_aliases, read_documents, read_entities, read_facts, read_label_map, read_records, record_line
from tests.data import samples
from tests.data.samples import SAMPLE, WRITERS, Sample, save, save_json

ODD = [*"ßİﬁé好😀𝒜\"',;=\\", "e\u0301", "\u200b", "\u200f", "\u00a0", "\u2028", "\x85", "\ufeff", "\x1c", "שלום"]
JUNK = [None, True, -1, 10**30, 1.5, float("inf"), "", " ", "x", [], [[]], [None], {}, {"a": 1}, [1, 2, 3]]


def read_or_refuse(read, path):
    try:
        found = list(read(path))
    except InputError as error:
        assert path.stem in str(error) or path.parent.name in str(error)
        return
    for record in found if read in (read_records, read_documents) else ():
        record_line(record).encode()
        assert all(m.text and m.start >= 0 and record.text[m.start : m.end] == m.text for m in record.mentions)
        assert all(isinstance(triple.relation, str) and triple.relation for triple in record.triples or ())


def damaged(data, rng):
    at, size = rng.randrange(len(data)), rng.randint(1, 8)
    noise = rng.choice([rng.randbytes(size), b"", b"\n", b"\t", b'"', b"-", b"9" * 30, b"\0", data[:at]])
    return data[:at] if rng.random() < 0.2 else data[:at] + noise + data[at + rng.choice([0, size]) :]


@pytest.mark.parametrize("write", WRITERS)
def test_odd_unicode_keeps_every_span(write, tmp_path):
    rng = random.Random(write.__name__)
    for _ in range(15):
        words = [f"w{n}{''.join(rng.choices(ODD, k=3))}x" for n in range(6)]
        sample = Sample(words, *rng.sample(range(6), 2))
        [record] = read_records(write(tmp_path, sample))
        [triple] = record.triples
        assert record.text == sample.text
        assert (triple.head.span, triple.tail.span) == (sample.span(sample.head_at), sample.span(sample.tail_at))


@pytest.mark.parametrize("write", WRITERS)
def test_damaged_bytes(write, tmp_path):
    rng, path = random.Random(write.__name__), write(tmp_path, SAMPLE)
    data = path.read_bytes()
    for _ in range(40):
        path.write_bytes(damaged(data, rng))
        read_or_refuse(rng.choice([read_records, read_documents]), path)


def with_junk(value, rng):
    """A copy with one value, at any depth, replaced."""
    if not isinstance(value, list | dict) or not value or rng.random() < 0.1:
        return rng.choice(JUNK)
    value = copy.copy(value)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = with_junk(value[key], rng)
    return value


@pytest.mark.parametrize(
    "name",
    [
        "records",
        "fewrel",
        "opennre",
        "opennre_inclusive_tokens",
        "tacred",
        "spert",
        "casrel",
        "label_studio",
        "doccano",
    ],
)
def test_values_of_the_wrong_kind(name, tmp_path):
    rng, path = random.Random(name), getattr(samples, name)(tmp_path, SAMPLE)
    value = json.loads(path.read_text(encoding="utf-8"))
    for _ in range(100):
        read_or_refuse(read_records, save_json(path, with_junk(value, rng)))


@pytest.mark.parametrize(
    ("read", "name", "content"),
    [
        (read_facts, "facts.csv", 'head;relation;tail\nBo;"met";Ida\n'),
        (read_facts, "facts.json", '[{"head": "Bo", "relation": "met", "tail": "Ida"}]'),
        (read_aliases, "aliases.tsv", "name\talias\nOrla\tOL|Orla Ltd\n"),
        (read_entities, "names.csv", "name,id\nOrla,1\n"),
        (read_label_map, "labels.json", '{"NA": 0, "met": 1}'),
        (read_label_map, "labels.txt", "NA 0\nmet 1\n"),
        (read_documents, "page.html", "<!DOCTYPE html><![CDATA[x]]><p class='a'>Bo &amp; Ida<!-- c --></p>"),
        (read_documents, "page.md", "# Bo\n\n> [Ida](x) | a\n> --|--\n"),
        (read_documents, "page.pdf", "%PDF-1.4\n1 0 obj\n<< /Type /Catalog >>\nendobj\nstartxref\n9\n%%EOF"),
        (read_documents, "page.docx", "PK\x03\x04 not a document"),
    ],
)
def test_damaged_tables_and_documents(read, name, content, tmp_path):
    rng, path = random.Random(name), save(tmp_path / name, content)
    for _ in range(40):
        path.write_bytes(damaged(content.encode(), rng))
        read_or_refuse(read, path)
